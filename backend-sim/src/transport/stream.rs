//! The one stream type, and the wire of TCP and TLS.

use std::task::{Context, Poll, ready};

use platform_core::{
    Reset,
    wire::{BoxedWire, Buffered, Inbox, Received, SendFailure, Wire},
};

use super::socket::Socket;

/// A simulated stream or substream, at either end.
pub type SimStream = Buffered<BoxedWire>;

impl Wire for Socket {
    fn signals_half_close(&self) -> bool {
        true
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        let data = ready!(self.poll_read(cx))?;
        Poll::Ready(Ok(data.map_or(Received::End, |data| {
            inbox.hand_over(data);
            Received::Progress
        })))
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        self.poll_write(cx, data).map_err(Into::into)
    }

    fn unacknowledged(&self) -> Option<usize> {
        Some(Socket::unacknowledged(self))
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        match self.poll_reset(cx) {
            Poll::Ready(reset) => Poll::Ready(Err(reset.into())),
            Poll::Pending => Poll::Ready(Ok(())),
        }
    }

    fn poll_end_send(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.finish();
        Poll::Ready(Ok(()))
    }

    fn abort(&mut self, reason: &Reset) {
        Socket::abort(self, reason.clone());
    }
}
