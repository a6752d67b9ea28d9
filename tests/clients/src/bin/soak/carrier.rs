//! A WebRTC or WebTransport connection through a bad network, whose substreams are the dials.

use std::{fmt, future::poll_fn, pin::pin, task::Poll, time::Duration};

use futures::{
    StreamExt,
    channel::{mpsc, oneshot},
    future::{self, Either},
    lock::Mutex,
};
use platform_core::{Connection, DialOptions, OpenError, Platform, prelude::*};
use platform_peer::{
    Control, Listen, Listener, Remote, Step, Transport,
    relay::{Conditions, Counters},
    webrtc,
};

use crate::{Failure, gauge::with_counted_waker, plan::Buffers};

/// The network of every connection: a round trip of 20 ms, and 2% loss each way.
pub(crate) fn bad_network(seed: u64) -> Conditions {
    let slow = Conditions::default().round_trip(Duration::from_millis(20));
    slow.loss(0.02).seed(seed)
}

/// What the relays have done. A run in which they did no harm would prove nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Harm {
    packets: u64,
    lost: u64,
}

impl Harm {
    pub(crate) fn add(&mut self, counters: Counters) {
        self.packets += counters.packets;
        self.lost += counters.lost;
    }

    pub(crate) fn checked(self) -> Result<Self, Failure> {
        (self.lost > 0).then_some(self).ok_or("no loss".into())
    }
}

impl fmt::Display for Harm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} datagrams were lost", self.lost, self.packets)
    }
}

type Opened<S> = oneshot::Sender<Result<S, OpenError>>;

pub(crate) struct Carrier<P: Platform> {
    pub(crate) transport: Transport,
    pub(crate) buffers: Buffers,
    conditions: Conditions,
    listener: Listener,
    requests: mpsc::UnboundedSender<Opened<P::Stream>>,
    /// Substreams so far. They open one at a time, so that the peer counts them in the same order.
    opened: Mutex<usize>,
}

impl<P: Platform> Carrier<P> {
    pub(crate) async fn dial(
        platform: &P,
        control: &Control,
        seed: u64,
        number: u64,
    ) -> Result<Self, Failure> {
        let transport = [Transport::WebRtc, Transport::WebTransport][number as usize % 2];
        let buffers = Buffers::of_connection(seed, number);
        let conditions = bad_network(seed.wrapping_add(number));
        let listener = control.listen(Listen::new(transport).through(conditions));
        let listener = listener.await?;
        if number.is_multiple_of(4) {
            // Then both ends race to close each channel, as with most implementations.
            listener.webrtc(webrtc::Order::CloseEagerly).await?;
        }
        let options = DialOptions::default().with_limits(buffers.limits(platform)?);
        let dial = platform.connect_multistream(&listener.address().parse()?, options);
        let (requests, queue) = mpsc::unbounded();
        platform.spawn("carrier", with_counted_waker(drive(dial.await?, queue)));
        let carrier = Self {
            transport,
            buffers,
            conditions,
            listener,
            requests,
            opened: Mutex::new(0),
        };
        // On WebRTC the first substream is the handshake channel, which ends in its own way.
        carrier.prove().await?;
        Ok(carrier)
    }

    pub(crate) async fn open(&self) -> Result<(P::Stream, Remote), Failure> {
        let mut opened = self.opened.lock().await;
        let (sender, stream) = oneshot::channel();
        // If the task has died, the wait says so.
        let _ = self.requests.unbounded_send(sender);
        let name = self.transport.name();
        let lost = |error| format!("a {name} connection was lost: {error}");
        let stream = stream.await?.map_err(lost)?;
        let remote = self.listener.stream(*opened);
        *opened += 1;
        remote.seen().await?;
        Ok((stream, remote))
    }

    /// Shows that the connection still works, and gives what its relay has done.
    pub(crate) async fn prove(&self) -> Result<Counters, Failure> {
        let (mut stream, remote) = self.open().await?;
        remote.run([Step::Finish]).await?;
        stream.close().await?;
        Ok(self.listener.set_conditions(self.conditions).await?)
    }
}

/// Keeps the connection polled, and opens a substream for each request.
async fn drive<C: Connection>(
    mut connection: C,
    mut requests: mpsc::UnboundedReceiver<Opened<C::Stream>>,
) {
    loop {
        // The peer opens nothing, and the next open reports a reset.
        let poll = pin!(poll_fn(|cx| {
            let _ = connection.poll_next_substream(cx);
            Poll::<()>::Pending
        }));
        let Either::Left((Some(opened), _)) = future::select(requests.next(), poll).await else {
            return;
        };
        let open = async {
            connection.open_substream()?;
            Ok(connection.next_substream().await?.0)
        };
        let _ = opened.send(open.await);
    }
}
