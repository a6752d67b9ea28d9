//! Handles through which a test gives orders. They work on any executor.

use std::{fmt, sync::Arc, time::Duration};

use futures::channel::oneshot;

use crate::{
    protocol::{Answer, Listen, Order, Reply, Request, Seen, Step, Time, Until},
    relay::{Conditions, Counters},
    webrtc,
};

/// The peer refused an order, or is no longer there.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the reference peer: {0}")]
pub struct ControlError(pub(crate) String);

type Post = dyn Fn(Request, oneshot::Sender<Answer>) + Send + Sync;

/// The way to a peer, in this process or in another.
#[derive(Clone)]
pub struct Control(Arc<Post>);

impl fmt::Debug for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Control").finish_non_exhaustive()
    }
}

impl Control {
    pub(crate) fn new(
        post: impl Fn(Request, oneshot::Sender<Answer>) + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(post))
    }

    fn post(&self, request: Request) -> oneshot::Receiver<Answer> {
        let (sender, receiver) = oneshot::channel();
        (self.0)(request, sender);
        receiver
    }

    pub(crate) async fn call(&self, request: Request) -> Result<Reply, ControlError> {
        let answer = self.post(request).await;
        answer
            .unwrap_or_else(|_| Err("it has stopped".into()))
            .map_err(ControlError)
    }

    /// Waits on the peer's timer, which owes nothing to the backend under test, and then reads its
    /// clocks.
    pub async fn sleep(&self, duration: Duration) -> Result<Time, ControlError> {
        match self.call(Request::Sleep(duration)).await? {
            Reply::Time(time) => Ok(time),
            other => Err(unexpected(other)),
        }
    }

    /// Opens a listener on a port of its own.
    pub async fn listen(&self, listen: Listen) -> Result<Listener, ControlError> {
        match self.call(Request::Listen(listen)).await? {
            Reply::Listening {
                id,
                port,
                address,
                pin,
            } => Ok(Listener(Arc::new(Lease {
                control: self.clone(),
                id,
                port,
                address,
                pin,
            }))),
            other => Err(unexpected(other)),
        }
    }
}

fn unexpected(reply: Reply) -> ControlError {
    ControlError(format!("unexpected reply {reply:?}"))
}

#[derive(Debug)]
struct Lease {
    control: Control,
    id: u64,
    port: u16,
    address: String,
    pin: Option<[u8; 32]>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        drop(self.control.post(Request::Release(self.id)));
    }
}

/// A listening port. It closes, and its streams are reset, when the last clone and the last
/// [`Remote`] are dropped.
#[derive(Clone, Debug)]
pub struct Listener(Arc<Lease>);

impl Listener {
    /// The multiaddress to dial.
    pub fn address(&self) -> &str {
        &self.0.address
    }

    /// The port in that address.
    pub fn port(&self) -> u16 {
        self.0.port
    }

    /// The SHA-256 hash of its certificate, if it speaks tls or wss.
    pub fn pin(&self) -> Option<[u8; 32]> {
        self.0.pin
    }

    /// The stream that is accepted `index`th, from 0. Orders wait until it exists.
    pub fn stream(&self, index: usize) -> Remote {
        let listener = self.clone();
        Remote { listener, index }
    }

    /// How many streams have been accepted so far.
    pub async fn accepted(&self) -> Result<usize, ControlError> {
        match self.0.control.call(Request::Count(self.0.id)).await? {
            Reply::Count(count) => Ok(count),
            other => Err(unexpected(other)),
        }
    }

    /// Changes the network before a listener made with [`Listen::through`], and answers with what it
    /// has done so far.
    pub async fn set_conditions(&self, conditions: Conditions) -> Result<Counters, ControlError> {
        let request = Request::SetConditions(self.0.id, conditions);
        match self.0.control.call(request).await? {
            Reply::Counters(counters) => Ok(counters),
            other => Err(unexpected(other)),
        }
    }

    /// Gives an order to a WebRTC listener as a whole.
    pub async fn webrtc(&self, order: webrtc::Order) -> Result<webrtc::Answer, ControlError> {
        let request = Request::WebRtc(self.0.id, order);
        match self.0.control.call(request).await? {
            Reply::WebRtc(answer) => Ok(answer),
            other => Err(unexpected(other)),
        }
    }
}

/// The peer's end of one stream. Each order answers with what has been seen by then.
#[derive(Clone, Debug)]
pub struct Remote {
    listener: Listener,
    index: usize,
}

impl Remote {
    async fn order(&self, order: Order) -> Result<Seen, ControlError> {
        let Lease { control, id, .. } = &*self.listener.0;
        let request = Request::Stream {
            listener: *id,
            index: self.index,
            order,
        };
        match control.call(request).await? {
            Reply::Seen(seen) => Ok(seen),
            other => Err(unexpected(other)),
        }
    }

    /// The listener that accepts this stream.
    pub fn listener(&self) -> &Listener {
        &self.listener
    }

    /// Queues steps behind the earlier ones, and does not wait for them.
    pub async fn run(&self, steps: impl Into<Vec<Step>>) -> Result<Seen, ControlError> {
        self.order(Order::Run(steps.into())).await
    }

    /// Stops reading. On WebRTC that stalls the whole association, in both directions.
    pub async fn pause(&self) -> Result<Seen, ControlError> {
        self.order(Order::Pause(true)).await
    }

    /// Reads again.
    pub async fn resume(&self) -> Result<Seen, ControlError> {
        self.order(Order::Pause(false)).await
    }

    /// Resets the stream now, whatever step it is in.
    pub async fn abort(&self) -> Result<Seen, ControlError> {
        self.order(Order::Abort).await
    }

    /// Waits for a condition, or until the stream is gone.
    pub async fn wait(&self, until: Until) -> Result<Seen, ControlError> {
        self.order(Order::Wait(until)).await
    }

    /// What has been seen so far.
    pub async fn seen(&self) -> Result<Seen, ControlError> {
        self.wait(Until::Accepted).await
    }
}
