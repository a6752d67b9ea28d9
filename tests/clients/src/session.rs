//! An authenticated connection, with the one task that keeps it polled.

use std::{collections::VecDeque, fmt, future::poll_fn, sync::Arc, task::Poll};

use anyhow::{Context, Result};
use futures::{
    StreamExt,
    channel::{mpsc, oneshot},
    stream::FuturesUnordered,
};
use platform_core::{
    Address, Connection, ConnectionExt, DialOptions, Direction, OpenError, Platform,
};

use crate::{
    multistream, noise,
    serve::{Served, serve},
};

type Opened<S> = oneshot::Sender<Result<S, OpenError>>;

/// A connection to a libp2p listener. It closes when dropped.
pub struct Session<P: Platform> {
    pub(crate) platform: P,
    pub(crate) served: Arc<Served>,
    requests: mpsc::UnboundedSender<Opened<P::Stream>>,
}

impl<P: Platform> Session<P> {
    /// Dials, and checks that the listener is the peer that the address names.
    pub async fn connect(platform: &P, address: &Address) -> Result<Self> {
        let dial = platform.connect_multistream(address, DialOptions::default());
        let connection = dial.await?;
        let fingerprints = connection.fingerprints().copied();
        let (requests, queue) = mpsc::unbounded();
        let served = Arc::<Served>::default();
        platform.spawn("libp2p", drive(connection, queue, served.clone()));
        let session = Self {
            platform: platform.clone(),
            served,
            requests,
        };
        let mut channel = session.substream().await?;
        noise::handshake(platform, &mut channel, address, fingerprints).await?;
        Ok(session)
    }

    pub(crate) async fn open(&self, protocol: &str) -> Result<P::Stream> {
        let mut stream = self.substream().await?;
        multistream::propose(&mut stream, protocol).await?;
        Ok(stream)
    }

    async fn substream(&self) -> Result<P::Stream> {
        let (opened, stream) = oneshot::channel();
        // If the task has ended, the wait says so.
        let _ = self.requests.unbounded_send(opened);
        Ok(stream.await.context("the connection's task has ended")??)
    }
}

impl<P: Platform> fmt::Debug for Session<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Session").field(&self.served).finish()
    }
}

/// Opens a substream for each request and serves the listener's, until the session is dropped.
async fn drive<C: Connection>(
    mut connection: C,
    mut requests: mpsc::UnboundedReceiver<Opened<C::Stream>>,
    served: Arc<Served>,
) {
    let mut opening = VecDeque::new();
    let mut serving = FuturesUnordered::new();
    poll_fn(|cx| {
        while let Poll::Ready(request) = requests.poll_next_unpin(cx) {
            let Some(opened) = request else {
                return Poll::Ready(());
            };
            match connection.open_substream() {
                Ok(()) => opening.push_back(opened),
                Err(error) => drop(opened.send(Err(error))),
            }
        }
        while let Poll::Ready(next) = connection.poll_next_substream(cx) {
            match next {
                Ok((stream, Direction::Inbound)) => serving.push(serve(stream, &served)),
                Ok((stream, Direction::Outbound)) => {
                    if let Some(opened) = opening.pop_front() {
                        let _ = opened.send(Ok(stream));
                    }
                }
                Err(reset) => {
                    for opened in opening.drain(..) {
                        let _ = opened.send(Err(reset.clone().into()));
                    }
                    break;
                }
            }
        }
        // A listener gives up the protocols that we refuse. Its own verdict covers the others.
        while let Poll::Ready(Some(_)) = serving.poll_next_unpin(cx) {}
        Poll::Pending
    })
    .await;
}
