//! A stream whose drop is an end, and not a reset.

use crate::Stream;

/// Calls [`close_send`](Stream::close_send) before its stream is dropped.
///
/// Libraries such as hyper and libp2p flush a socket and then drop it. A bare stream takes that for
/// a reset (rule 14), which loses what the system has yet to deliver. This one ends in order if
/// everything was flushed, and still resets if not. It needs no task, but on TCP the system may reset
/// a peer that is still sending: see [`LingerOnDrop`](crate::LingerOnDrop).
///
/// The peer can no longer tell a finished sender from one that was cancelled between two flushes, so
/// use it only under a protocol that marks the ends of its own messages.
///
/// ```
/// use platform_core::{CloseOnDrop, Stream, StreamIo};
///
/// fn for_a_library(stream: impl Stream) -> impl futures::AsyncWrite {
///     StreamIo::new(CloseOnDrop::new(stream))
/// }
/// ```
#[derive(Debug)]
pub struct CloseOnDrop<S: Stream>(S);

impl<S: Stream> CloseOnDrop<S> {
    /// Wraps `stream`.
    pub fn new(stream: S) -> Self {
        Self(stream)
    }
}

impl<S: Stream> Stream for CloseOnDrop<S> {
    crate::forward::forward_stream!(self => self.0);
}

impl<S: Stream> Drop for CloseOnDrop<S> {
    fn drop(&mut self) {
        self.0.close_send();
    }
}
