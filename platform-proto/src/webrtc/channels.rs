//! What a backend provides: the data channels of one peer connection.

use alloc::vec::Vec;
use core::task::{Context, Poll};

use platform_core::{Clock, Reset};

/// Names a data channel. The backend chooses it, and never uses one twice on a connection, so it
/// is not the SCTP stream's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChannelId(pub u64);

/// Something that happened on a peer connection.
///
/// Events may be repeated, late or out of order. Those that make no sense are ignored.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChannelEvent {
    /// The handshake channel, or one from [`DataChannels::open`], can carry messages now.
    Opened(ChannelId),
    /// The peer has opened a channel, which can carry messages now.
    Incoming(ChannelId),
    /// A message has arrived.
    Message(ChannelId, Vec<u8>),
    /// This many more of the bytes given to [`DataChannels::try_send`] have left user space.
    Drained(ChannelId, usize),
    /// The peer has closed the channel, or it could not be opened.
    Closed(ChannelId),
    /// Nothing more can be sent on an open channel. Messages may still come, until its `Closed` or
    /// `Broken`.
    SendFailed(ChannelId, Reset),
    /// This channel alone has failed, which resets its substream. It takes the place of `Closed`.
    Broken(ChannelId, Reset),
    /// The connection is dead. This comes before or in place of its channels' `Closed`.
    Failed(Reset),
}

/// The ordered, reliable data channels of one peer connection.
///
/// Dropping it closes the peer connection. Its methods, and its `Drop`, run under the connection's
/// lock, so they must not call a handle or a [`Driver`](super::Driver) of that connection.
pub trait DataChannels {
    /// What times the deadlines.
    type Clock: Clock;

    /// Does a bounded amount of I/O, and gives the next event.
    ///
    /// After any other call it is polled again until it is pending, so this is the one place that
    /// needs to keep a waker or to set a timer.
    fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<ChannelEvent>;

    /// Starts to open a channel with an empty label. The peer may not have answered the dial yet.
    fn open(&mut self) -> ChannelId;

    /// Sends one message of up to [`MAX_FRAME`](super::MAX_FRAME) bytes on an open channel.
    ///
    /// `false` says that the connection has no room for it, and that an event or a wake-up will
    /// follow when it may have. A backend with no buffer of its own can always say `true`: a
    /// channel gets data only while less than its send buffer's worth is undrained.
    #[must_use]
    fn try_send(&mut self, channel: ChannelId, message: &[u8]) -> bool;

    /// The drained bytes of a channel that the peer has yet to acknowledge, where the transport tells.
    /// A closing channel waits for them, so that the connection's close cannot overtake them.
    ///
    /// When the count falls to zero, an event of that channel must follow: `Drained` with 0 will do.
    /// A backend that gives `None` must itself deliver what has drained before it closes.
    fn unacknowledged(&self, channel: ChannelId) -> Option<usize> {
        let _ = channel;
        None
    }

    /// Closes a channel. It is called at most once for each, and never after its `Closed` or
    /// `Broken`, and never for the handshake channel. No further event for that channel is needed.
    fn close(&mut self, channel: ChannelId);
}
