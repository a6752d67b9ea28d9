//! The simulated peer's listeners, and its answers to orders.

use std::{cell::RefCell, error::Error, rc::Rc, time::Duration};

use backend_sim::{Certificate, Fault, Link, Listener, Sim, SimPlatform};
use futures::future::{AbortHandle, abortable};
use platform_core::{Address, Clock, Limits, Stream as _, Transport as Kind};
use platform_peer::{
    Listen, Seen, Step, Time, Transport, Welcome,
    engine::{Accept, Answer, Reply, Request, Sink, Source, Stream, websocket},
    relay::{Conditions, Counters},
};
use tokio::sync::watch;

use super::{
    channels::Port,
    tcp::{self, Socket},
    webtransport,
};
use crate::local::Tasks;

const FIRST_PORT: u16 = 4000;
/// An order to the real peer takes time, and cases that wait by asking again count on that.
const ORDER_TIME: Duration = Duration::from_micros(100);

/// The machine that both ends are on.
#[derive(Clone)]
pub(super) struct Machine {
    sim: Sim,
    host: SimPlatform,
}

impl Machine {
    fn outage(&self) -> Fault {
        Fault::partition([&self.host], [&self.host])
    }

    pub(super) fn vanish(&self) {
        self.sim.inject(&self.outage());
    }
}

/// One listener's tasks and streams.
#[derive(Clone)]
pub(super) struct Acceptor {
    pub(super) machine: Machine,
    tasks: Tasks,
    running: Rc<RefCell<Vec<AbortHandle>>>,
    script: Vec<Step>,
    streams: watch::Sender<Vec<Rc<Stream>>>,
}

impl Accept for Acceptor {
    fn accept(&self, source: impl Source, sink: impl Sink, seen: Seen) {
        let (stream, task) = Stream::new(source, sink, seen, self.script.clone());
        self.streams.send_modify(|all| all.push(stream));
        self.spawn(task);
    }
}

impl Acceptor {
    /// Runs a task until it ends or the listener is released.
    pub(super) fn spawn(&self, task: impl Future + 'static) {
        let (task, handle) = abortable(task);
        self.running.borrow_mut().push(handle);
        self.tasks.spawn(async { drop(task.await) });
    }

    async fn serve(self, mut listener: Listener, listen: Listen) {
        while let Ok(stream) = listener.accept().await {
            let alpn = stream.details().alpn.clone();
            let socket = Socket::new(stream, self.machine.clone());
            if listen.transport.is_websocket() && listen.welcome != Welcome::Silent {
                self.spawn(websocket::greet(socket, listen.welcome, self.clone()));
            } else {
                let mut seen = Seen::default();
                seen.alpn = alpn;
                let has_records = listen.transport == Transport::Tls;
                self.accept(
                    socket.clone(),
                    tcp::Writer {
                        socket,
                        has_records,
                    },
                    seen,
                );
            }
        }
    }
}

pub(super) struct Listeners {
    machine: Machine,
    link: Link,
    tasks: Tasks,
    /// By id.
    all: RefCell<Vec<(Acceptor, Rc<Port>)>>,
}

impl Listeners {
    pub(super) fn new(sim: &Sim, host: SimPlatform, link: Link, tasks: &Tasks) -> Self {
        let sim = sim.clone();
        Self {
            machine: Machine { sim, host },
            link,
            tasks: tasks.clone(),
            all: RefCell::default(),
        }
    }

    pub(super) async fn answer(&self, request: Request) -> Answer {
        self.machine.sim.sleep(ORDER_TIME).await;
        self.obey(request).await.map_err(|error| error.to_string())
    }

    async fn obey(&self, request: Request) -> Result<Reply, Box<dyn Error>> {
        let find = |id: u64| self.all.borrow()[id as usize].clone();
        let sim = &self.machine.sim;
        Ok(match request {
            Request::Sleep(duration) => {
                sim.sleep(duration).await;
                let (uptime, unix) = (sim.now().since_origin(), sim.unix_time());
                Reply::Time(Time { uptime, unix })
            }
            Request::Listen(listen) => self.listen(listen)?,
            Request::Release(id) => {
                find(id)
                    .0
                    .running
                    .take()
                    .iter()
                    .for_each(AbortHandle::abort);
                Reply::Count(0)
            }
            Request::Count(id) => Reply::Count(find(id).0.streams.borrow().len()),
            Request::SetConditions(_, conditions) => {
                self.set_conditions(conditions)?;
                let mut counters = Counters::default();
                counters.lost = sim.lost_packets();
                Reply::Counters(counters)
            }
            Request::WebRtc(id, order) => {
                let (acceptor, port) = find(id);
                Reply::WebRtc(port.obey(order, &acceptor.machine).await?)
            }
            Request::Stream {
                listener,
                index,
                order,
            } => {
                let mut streams = find(listener).0.streams.subscribe();
                let stream = streams.wait_for(|all| all.len() > index).await?[index].clone();
                Reply::Seen(stream.obey(order).await)
            }
        })
    }

    fn set_conditions(&self, conditions: Conditions) -> Result<(), Box<dyn Error>> {
        let Machine { sim, host } = &self.machine;
        let mut link = match conditions.round_trip.is_zero() {
            true => self.link,
            false => Link::new(conditions.round_trip / 2).with_jitter(conditions.jitter),
        };
        if let Some(rate) = conditions.rate {
            link = link.with_bandwidth(rate.bytes_per_second)?;
        }
        sim.set_link(host, host, link.with_loss(conditions.loss)?);
        sim.heal(&self.machine.outage());
        if conditions.outage {
            self.machine.vanish();
        }
        Ok(())
    }

    fn listen(&self, listen: Listen) -> Result<Reply, Box<dyn Error>> {
        let (host, id) = (&self.machine.host, self.all.borrow().len());
        let (port, pin) = (FIRST_PORT + id as u16, host.certificate_hash());
        // The peer answers a WebSocket's upgrade itself, so that it can write any frame after it.
        let (kind, suffix) = match listen.transport {
            Transport::Tcp => (Kind::Tcp, ""),
            Transport::Ws => (Kind::Tcp, "/ws"),
            Transport::Tls => (Kind::Tls, "/tls"),
            Transport::Wss => (Kind::Tls, "/tls/ws"),
            Transport::WebRtc => (Kind::WebRtcDirect, ""),
            Transport::WebTransport => (Kind::WebTransport, ""),
            other => return Err(format!("{} is not simulated", other.name()).into()),
        };
        let address = match kind {
            Kind::WebRtcDirect => Address::webrtc_direct(listen.host.ip(), port, pin).to_string(),
            // As the real peer does, it also names a certificate that it does not show.
            Kind::WebTransport => {
                let name = format!("{}/tcp/{port}", listen.host.multiaddr()).parse::<Address>()?;
                let address = Address::webtransport(name.host().clone(), port);
                address
                    .with_certhash([7; 32])?
                    .with_certhash(pin)?
                    .to_string()
            }
            _ => format!("{}/tcp/{port}{suffix}", listen.host.multiaddr()),
        };
        let acceptor = Acceptor {
            machine: self.machine.clone(),
            tasks: self.tasks.clone(),
            running: Rc::default(),
            script: listen.script.clone(),
            streams: watch::Sender::default(),
        };
        let channels = Rc::new(Port::default());
        self.all
            .borrow_mut()
            .push((acceptor.clone(), channels.clone()));
        if let Some(conditions) = listen.conditions {
            self.set_conditions(conditions)?;
        }

        let certificate = match listen.welcome {
            Welcome::UntrustedCertificate => Certificate::Untrusted,
            Welcome::MisnamedCertificate => Certificate::Misnamed,
            Welcome::ExpiredCertificate => Certificate::Expired,
            Welcome::LastingCertificate => Certificate::LongLived,
            _ => Certificate::Valid,
        };
        let connect_status = match listen.welcome {
            Welcome::NotWebSocket => 404,
            _ => 200,
        };
        // The real peer allows a dialler this many streams at once.
        let host = (host.clone()).with_limits(Limits::default().with_inbound_substreams(1024)?);
        let bind = |kind| {
            let listener = host.listen(kind, port);
            listener.map(|l| {
                l.with_certificate(certificate)
                    .with_connect_status(connect_status)
                    .with_alpn(&[b"http/1.1", b"peer"])
            })
        };
        match (listen.welcome, kind) {
            (Welcome::Refuse, _) => {}
            (Welcome::Silent, Kind::WebRtcDirect | Kind::WebTransport) => {
                let unasked = bind(kind)?;
                acceptor.spawn(async move {
                    let _unasked = unasked;
                    std::future::pending::<()>().await;
                });
            }
            (_, Kind::WebRtcDirect) => {
                acceptor.spawn(channels.serve(bind(kind)?, acceptor.clone()))
            }
            (_, Kind::WebTransport) => {
                acceptor.spawn(webtransport::serve(channels, bind(kind)?, acceptor.clone()));
            }
            (Welcome::Silent, _) => {
                acceptor.spawn(acceptor.clone().serve(bind(Kind::Tcp)?, listen))
            }
            _ => acceptor.spawn(acceptor.clone().serve(bind(kind)?, listen)),
        }
        Ok(Reply::Listening {
            id: id as u64,
            port,
            address,
            pin: (kind == Kind::Tls).then_some(pin),
        })
    }
}
