//! A stream whose drop is a whole close, in a task.

use core::{
    fmt,
    future::poll_fn,
    task::{Context, Poll},
    time::Duration,
};

use crate::{ClockExt, Platform, Stream};

const LONGEST: Duration = Duration::from_secs(5);
/// A peer that sends more than this is in the middle of a download, which the drop is meant to end.
const MOST_DISCARDED: u64 = 256 * 1024;

/// When it is dropped, a task of the platform sends what is left and waits for the peer's end.
///
/// A system resets a closed TCP socket that has unread input or is sent more, and what it had yet to
/// deliver is then lost. [`CloseOnDrop`](crate::CloseOnDrop) cannot prevent that, and this does. The
/// task gives up after 5 s, or once it has discarded 256 KiB.
///
/// The peer cannot tell a finished sender from one that was cancelled, so use it only under a protocol
/// that marks the ends of its own messages.
///
/// ```
/// use platform_core::{LingerOnDrop, Platform, StreamIo};
///
/// fn for_a_library<P: Platform>(stream: P::Stream, platform: P) -> impl futures::AsyncWrite {
///     StreamIo::new(LingerOnDrop::new(stream, platform))
/// }
/// ```
pub struct LingerOnDrop<P: Platform> {
    stream: Slot<P::Stream>,
    platform: P,
}

/// It is empty only during the drop.
struct Slot<S>(Option<S>);

impl<S> core::ops::Deref for Slot<S> {
    type Target = S;

    fn deref(&self) -> &S {
        self.0.as_ref().expect("it is not being dropped")
    }
}

impl<S> core::ops::DerefMut for Slot<S> {
    fn deref_mut(&mut self) -> &mut S {
        self.0.as_mut().expect("it is not being dropped")
    }
}

impl<P: Platform> LingerOnDrop<P> {
    /// Wraps a stream of `platform`.
    pub fn new(stream: P::Stream, platform: P) -> Self {
        let stream = Slot(Some(stream));
        Self { stream, platform }
    }
}

impl<P: Platform> Stream for LingerOnDrop<P> {
    crate::forward::forward_stream!(self => *self.stream);
}

impl<P: Platform> Drop for LingerOnDrop<P> {
    fn drop(&mut self) {
        let Some(mut stream) = self.stream.0.take() else {
            return;
        };
        // Now, so that the end is in order even if the task never runs.
        stream.close_send();
        let lingering = self.platform.timeout(LONGEST, discard_input(stream));
        (self.platform).spawn("linger", async { lingering.await.unwrap_or(()) });
    }
}

async fn discard_input(mut stream: impl Stream) {
    // A WebSocket's peer learns of our end only from the Close that this sends.
    stream.begin_close();
    let received = |stream: &dyn Stream| stream.details().bytes_received;
    let most = received(&stream) + MOST_DISCARDED;
    // Discarded bytes end no update, so they are counted after every poll.
    let mut poll_goes_on = |cx: &mut Context<'_>| match stream.poll_update(cx) {
        _ if received(&stream) > most => Poll::Ready(false),
        update => update.map(|outcome| outcome.is_ok()),
    };
    while poll_fn(&mut poll_goes_on).await {}
}

impl<P: Platform> fmt::Debug for LingerOnDrop<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LingerOnDrop").field(&*self.stream).finish()
    }
}
