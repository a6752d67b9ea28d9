//! The stream under Noise and Yamux.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use futures::{AsyncRead, AsyncWrite};
use platform_core::{Platform, StreamIo, prelude::*};

/// How long a dropped socket waits for the peer's end.
const LINGER: Duration = Duration::from_secs(5);

/// Its drop closes in order, in a task. A Yamux peer writes as it reads, and a system answers a write
/// to a closed socket with a reset, which takes with it what the peer has yet to read.
pub(crate) struct Socket<P: Platform> {
    /// `None` only during the drop.
    io: Option<StreamIo<P::Stream>>,
    platform: P,
}

// Nothing in it is ever pinned.
impl<P: Platform> Unpin for Socket<P> {}

impl<P: Platform> Socket<P> {
    pub(crate) fn new(stream: P::Stream, platform: P) -> Self {
        let io = Some(StreamIo::new(stream));
        Self { io, platform }
    }

    fn io(self: Pin<&mut Self>) -> Pin<&mut StreamIo<P::Stream>> {
        Pin::new(self.get_mut().io.as_mut().expect("it is not being dropped"))
    }
}

impl<P: Platform> AsyncRead for Socket<P> {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.io().poll_read(cx, buffer)
    }
}

impl<P: Platform> AsyncWrite for Socket<P> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.io().poll_write(cx, data)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.io().poll_flush(cx)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.io().poll_close(cx)
    }
}

impl<P: Platform> Drop for Socket<P> {
    fn drop(&mut self) {
        if let Some(mut stream) = self.io.take().map(StreamIo::into_inner) {
            // Now, so that the end is in order even if the task never runs.
            stream.close_send();
            let platform = self.platform.clone();
            self.platform.spawn("libp2p close", async move {
                let _ = platform.timeout(LINGER, stream.close()).await;
            });
        }
    }
}
