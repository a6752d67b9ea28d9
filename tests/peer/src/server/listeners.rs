//! The open listeners, and the way from a request to one of their streams.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    io,
    rc::Rc,
    time::{Instant, UNIX_EPOCH},
};

use futures::future::{self, LocalBoxFuture};
use tokio::{sync::watch, task::spawn_local};

use super::{certificates::Certificates, tcp};
use crate::{
    Listen, Seen, Step, Time, Transport,
    engine::{Accept, Sink, Source, Stream},
    protocol::{Answer, Reply, Request},
    relay::Relay,
    webrtc,
};

/// Answers the orders that are for a WebRTC listener as a whole.
pub(crate) type Orders =
    Box<dyn Fn(webrtc::Order) -> LocalBoxFuture<'static, Result<webrtc::Answer, String>>>;

/// What a transport gives back when it has started to listen.
pub(crate) struct Bound {
    pub(crate) port: u16,
    pub(crate) address: String,
    pub(crate) orders: Option<Orders>,
}

/// What a transport is given: the place for its tasks and its streams.
#[derive(Clone)]
pub(crate) struct Acceptor {
    script: Rc<[Step]>,
    /// `None` on a standing listener, which nobody asks and which must not grow.
    streams: Option<watch::Sender<Vec<Rc<Stream>>>>,
    released: watch::Sender<bool>,
}

impl Accept for Acceptor {
    fn accept(&self, source: impl Source, sink: impl Sink, seen: Seen) {
        let (stream, task) = Stream::new(source, sink, seen, self.script.to_vec());
        if let Some(streams) = &self.streams {
            streams.send_modify(|streams| streams.push(stream));
        }
        self.spawn(task);
    }
}

impl Acceptor {
    /// Runs a task until it ends or the listener is released.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        let this = self.clone();
        spawn_local(async move {
            this.unless_released(task).await;
        });
    }

    async fn unless_released<T>(&self, task: impl Future<Output = T>) -> Option<T> {
        let mut released = self.released.subscribe();
        let released = Box::pin(released.wait_for(|released| *released));
        match future::select(released, Box::pin(task)).await {
            future::Either::Left(_) => None,
            future::Either::Right((output, _)) => Some(output),
        }
    }

    fn count(&self) -> usize {
        self.streams.as_ref().map_or(0, |all| all.borrow().len())
    }

    async fn stream(&self, index: usize) -> Option<Rc<Stream>> {
        let mut streams = self.streams.as_ref()?.subscribe();
        let streams = streams.wait_for(|all| all.len() > index).await.ok()?;
        Some(streams[index].clone())
    }
}

pub(super) struct Listeners {
    certificates: Certificates,
    open: RefCell<HashMap<u64, Rc<(Acceptor, Bound)>>>,
    /// By the id of the listener behind each.
    relays: RefCell<HashMap<u64, Relay>>,
    next_id: Cell<u64>,
    started: Instant,
}

impl Listeners {
    pub(super) fn new(certificates: Certificates) -> Self {
        Self {
            certificates,
            open: RefCell::default(),
            relays: RefCell::default(),
            next_id: Cell::new(0),
            started: Instant::now(),
        }
    }

    /// Opens a listener that lasts as long as the peer, and returns its address.
    pub(super) fn open_for_good(&self, listen: Listen) -> io::Result<String> {
        Ok(self.bind(listen, false)?.1.address)
    }

    fn bind(&self, listen: Listen, keep_records: bool) -> io::Result<(Acceptor, Bound)> {
        let acceptor = Acceptor {
            script: listen.script.as_slice().into(),
            streams: keep_records.then(watch::Sender::default),
            released: watch::Sender::new(false),
        };
        let bound = match listen.transport {
            #[cfg(feature = "webrtc")]
            Transport::WebRtc => webrtc::listen(&listen, acceptor.clone())?,
            #[cfg(not(feature = "webrtc"))]
            Transport::WebRtc => return Err(io::Error::other("built without the webrtc feature")),
            #[cfg(feature = "webtransport")]
            Transport::WebTransport => {
                super::webtransport::listen(&listen, &self.certificates, acceptor.clone())?
            }
            #[cfg(not(feature = "webtransport"))]
            Transport::WebTransport => {
                return Err(io::Error::other("built without the webtransport feature"));
            }
            _ => {
                let tls = self.certificates.identity(listen.welcome).acceptor.clone();
                tcp::listen(&listen, tls, acceptor.clone())?
            }
        };
        Ok((acceptor, bound))
    }

    fn find(&self, id: u64) -> Result<Rc<(Acceptor, Bound)>, String> {
        let found = self.open.borrow().get(&id).cloned();
        found.ok_or_else(|| format!("no listener has the id {id}"))
    }

    pub(super) fn release(&self, id: u64) -> usize {
        let Some(listener) = self.open.borrow_mut().remove(&id) else {
            return 0;
        };
        self.relays.borrow_mut().remove(&id);
        listener.0.released.send_replace(true);
        listener.0.count()
    }

    pub(super) async fn answer(&self, request: Request) -> Answer {
        const RELEASED: &str = "the listener was released";
        match request {
            Request::Sleep(duration) => {
                tokio::time::sleep(duration).await;
                Ok(Reply::Time(Time {
                    uptime: self.started.elapsed(),
                    unix: UNIX_EPOCH.elapsed().unwrap_or_default(),
                }))
            }
            Request::Listen(listen) => {
                let pin = matches!(listen.transport, Transport::Tls | Transport::Wss)
                    .then(|| self.certificates.identity(listen.welcome).pin);
                let conditions = listen.conditions;
                let (acceptor, bound) = self
                    .bind(listen, true)
                    .map_err(|error| format!("cannot listen: {error}"))?;
                let id = self.next_id.replace(self.next_id.get() + 1);
                let (mut port, mut address) = (bound.port, bound.address.clone());
                self.open
                    .borrow_mut()
                    .insert(id, Rc::new((acceptor, bound)));
                if let Some(conditions) = conditions {
                    let relay;
                    (relay, address) = Relay::before(&address, conditions).map_err(|error| {
                        self.release(id);
                        error.to_string()
                    })?;
                    port = relay.address().port();
                    self.relays.borrow_mut().insert(id, relay);
                }
                Ok(Reply::Listening {
                    id,
                    port,
                    address,
                    pin,
                })
            }
            Request::Release(id) => Ok(Reply::Count(self.release(id))),
            Request::Count(id) => Ok(Reply::Count(self.find(id)?.0.count())),
            Request::SetConditions(id, conditions) => {
                let relays = self.relays.borrow();
                let relay = relays.get(&id).ok_or("not made with `Listen::through`")?;
                let counters = relay.set_conditions(conditions);
                Ok(Reply::Counters(
                    counters.map_err(|error| error.to_string())?,
                ))
            }
            Request::WebRtc(id, order) => {
                let (acceptor, bound) = &*self.find(id)?;
                let orders = bound.orders.as_ref().ok_or("not a WebRTC listener")?;
                let answer = acceptor.unless_released(orders(order)).await;
                answer.ok_or(RELEASED)?.map(Reply::WebRtc)
            }
            Request::Stream {
                listener,
                index,
                order,
            } => {
                let (acceptor, _) = &*self.find(listener)?;
                let obeyed = async { Some(acceptor.stream(index).await?.obey(order).await) };
                let seen = acceptor.unless_released(obeyed).await.flatten();
                Ok(Reply::Seen(seen.ok_or(RELEASED)?))
            }
        }
    }
}
