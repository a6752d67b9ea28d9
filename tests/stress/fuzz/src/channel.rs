//! One data channel that keeps what is sent on it, and fails when it is misused.

use std::{
    cell::RefCell,
    collections::VecDeque,
    future::{self, Pending, Ready},
    mem,
    rc::Rc,
    task::{Context, Poll, Waker},
    time::Duration,
};

use platform_core::{Clock, Fingerprints, Framing, Instant, Limits, prelude::*, wire::Buffered};
use platform_proto::webrtc::{
    ChannelEvent, ChannelId, DataChannels, Setup, SubstreamWire, WebRtcConnection,
};
use scripted_wire::Task;

pub(crate) const CHANNEL: ChannelId = ChannelId(0);

/// A substream, and the channel beneath it.
pub(crate) fn open(framing: Framing) -> (Channel, Buffered<SubstreamWire<Channel>>) {
    let channel = Channel::default();
    let fingerprints = Fingerprints {
        local: [1; 32],
        remote: [2; 32],
    };
    let mut setup = Setup::new(CHANNEL, fingerprints, StoppedClock.now());
    setup.limits = Limits::default().with_send_buffer(1 << 24).unwrap();
    setup.framing = framing;
    let mut connection = WebRtcConnection::new(channel.clone(), StoppedClock, setup, Buffered::new);
    connection.open_substream().unwrap();
    channel.emit(ChannelEvent::Opened(CHANNEL));
    let next = connection.next_substream();
    let Poll::Ready(Ok((stream, _))) = Task::default().poll(next) else {
        panic!("the handshake channel did not open");
    };
    (channel, stream)
}

#[derive(Clone, Default)]
pub(crate) struct Channel(Rc<RefCell<Log>>);

#[derive(Default)]
struct Log {
    events: VecDeque<ChannelEvent>,
    waker: Option<Waker>,
    sent: Vec<Vec<u8>>,
    closed: bool,
}

impl Channel {
    pub(crate) fn emit(&self, event: ChannelEvent) {
        self.0.borrow_mut().events.push_back(event);
        let waker = self.0.borrow_mut().waker.take();
        waker.into_iter().for_each(Waker::wake);
    }

    pub(crate) fn take_sent(&self) -> Vec<Vec<u8>> {
        mem::take(&mut self.0.borrow_mut().sent)
    }
}

impl DataChannels for Channel {
    type Clock = StoppedClock;

    fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<ChannelEvent> {
        let mut log = self.0.borrow_mut();
        log.waker = Some(cx.waker().clone());
        log.events.pop_front().map_or(Poll::Pending, Poll::Ready)
    }

    fn open(&mut self) -> ChannelId {
        panic!("nobody asked for a second channel");
    }

    fn try_send(&mut self, _: ChannelId, message: &[u8]) -> bool {
        let mut log = self.0.borrow_mut();
        assert!(!log.closed, "sent on a closed channel");
        log.sent.push(message.to_vec());
        true
    }

    fn close(&mut self, _: ChannelId) {
        let was_closed = mem::replace(&mut self.0.borrow_mut().closed, true);
        assert!(!was_closed, "closed twice");
    }
}

pub(crate) struct StoppedClock;

impl Clock for StoppedClock {
    type Sleep = Pending<()>;
    type Yield = Ready<()>;

    fn now(&self) -> Instant {
        Instant::from_origin(Duration::ZERO)
    }

    fn unix_time(&self) -> Duration {
        Duration::ZERO
    }

    fn sleep_until(&self, _: Instant) -> Self::Sleep {
        future::pending()
    }

    fn yield_now(&self) -> Self::Yield {
        future::ready(())
    }
}
