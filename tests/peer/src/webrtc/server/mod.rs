//! An ICE-lite listener: one UDP socket, and a session for each dialler.

mod channel;
mod session;

use std::{
    cell::{Cell, RefCell},
    io,
    net::{SocketAddr, UdpSocket},
    pin::pin,
    rc::Rc,
    time::{Duration, Instant},
};

use futures::{FutureExt, future};
use str0m::{config::DtlsCert, ice::StunMessage};
use tokio::sync::{Notify, watch};

use super::{Answer, Order};
use crate::{
    Listen, Welcome,
    server::{
        listeners::{Acceptor, Bound},
        udp,
    },
};
use session::Session;

/// What a listener's sessions share.
struct Port {
    socket: UdpSocket,
    address: SocketAddr,
    certificate: DtlsCert,
    acceptor: Acceptor,
    seen: watch::Sender<Answer>,
    /// A session's next time-out has moved.
    rescheduled: Notify,
    silent: Cell<bool>,
    acknowledges_fin: Cell<bool>,
    closes_eagerly: Cell<bool>,
    /// How many bytes may be on their way to a dialler.
    send_window: usize,
}

struct Listener {
    port: Rc<Port>,
    sessions: RefCell<Vec<Rc<Session>>>,
}

pub(crate) fn listen(listen: &Listen, acceptor: Acceptor) -> io::Result<Bound> {
    let socket = udp::bind(listen)?;
    let address = socket.local_addr()?;
    let provider = str0m::crypto::from_feature_flags().dtls_provider;
    let certificate = provider
        .generate_certificate()
        .ok_or_else(|| io::Error::other("cannot make a DTLS certificate"))?;
    let certhash = udp::certhash(&certificate.certificate);

    let receiver = tokio::net::UdpSocket::from_std(socket.try_clone()?)?;
    let listener = Rc::new(Listener {
        port: Rc::new(Port {
            socket,
            address,
            certificate,
            acceptor: acceptor.clone(),
            seen: watch::Sender::default(),
            rescheduled: Notify::new(),
            silent: Cell::new(listen.welcome == Welcome::Silent),
            acknowledges_fin: Cell::new(true),
            closes_eagerly: Cell::new(false),
            // Across a long round trip, str0m's default would be all that a download measures.
            send_window: listen.conditions.map_or(128 << 10, |_| 1 << 20),
        }),
        sessions: RefCell::default(),
    });
    acceptor.spawn(listener.clone().serve(receiver));
    Ok(Bound {
        port: address.port(),
        address: format!(
            "{}/udp/{}/webrtc-direct{certhash}",
            listen.host.multiaddr(),
            address.port(),
        ),
        orders: Some(Box::new(move |order| {
            listener.clone().obey(order).boxed_local()
        })),
    })
}

impl Listener {
    async fn serve(self: Rc<Self>, receiver: tokio::net::UdpSocket) {
        let mut buffer = vec![0; 2048];
        loop {
            let wake_at = self.tick();
            let received = {
                let datagram =
                    tokio::time::timeout_at(wake_at.into(), receiver.recv_from(&mut buffer));
                match future::select(pin!(datagram), pin!(self.port.rescheduled.notified())).await {
                    future::Either::Left((Ok(Ok(received)), _)) => Some(received),
                    _ => None,
                }
            };
            if let Some((length, source)) = received {
                self.receive(&buffer[..length], source);
            }
        }
    }

    /// Runs the time-outs that are due, and gives the next.
    fn tick(&self) -> Instant {
        let mut sessions = self.sessions.borrow_mut();
        let far = Instant::now() + Duration::from_secs(3600);
        let next = sessions
            .iter()
            .map(|session| session.tick())
            .fold(far, Instant::min);
        sessions.retain(|session| session.is_alive());
        next
    }

    fn receive(&self, datagram: &[u8], source: SocketAddr) {
        if self.port.silent.get() {
            return;
        }
        let mut sessions = self.sessions.borrow_mut();
        let stun = StunMessage::parse(datagram).ok();
        let session = match stun.as_ref().and_then(StunMessage::split_username) {
            Some((ours, theirs)) => {
                if !sessions.iter().any(|session| session.is_named(ours)) {
                    sessions.extend(Session::start(&self.port, ours, theirs));
                }
                sessions.iter().find(|session| session.is_named(ours))
            }
            // A port may be used again by a later dialler.
            None => sessions
                .iter()
                .rfind(|session| session.has_heard_from(source)),
        };
        if let Some(session) = session {
            session.receive(datagram, source, stun.is_some());
        }
    }

    fn hang_up(&self) {
        self.sessions
            .take()
            .iter()
            .for_each(|session| session.hang_up());
    }

    async fn obey(self: Rc<Self>, order: Order) -> Result<Answer, String> {
        match order {
            Order::Open(count) => {
                let sessions = self.sessions.borrow();
                sessions.last().ok_or("nobody is connected")?.open(count);
            }
            Order::SendLate => {
                let sessions = self.sessions.borrow();
                sessions.last().ok_or("nobody is connected")?.send_late()?;
            }
            Order::WithholdFinAck => self.port.acknowledges_fin.set(false),
            Order::CloseEagerly => self.port.closes_eagerly.set(true),
            Order::Vanish => self.port.silent.set(true),
            Order::HangUp => self.hang_up(),
            _ => {}
        }
        udp::answer(order, &self.port.seen).await
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.hang_up();
    }
}
