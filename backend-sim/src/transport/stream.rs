//! The one stream type, and the wire of TCP and TLS.

use std::task::{Context, Poll, ready};

use platform_core::{
    Reset,
    wire::{BoxedWire, Buffered, Inbox, Received, SendFailure, Wire},
};

use super::socket::Socket;

/// A simulated stream or substream, at either end.
pub type SimStream = Buffered<BoxedWire>;

pub(crate) struct TcpWire {
    pub(crate) socket: Socket,
    /// Many proxies take a FIN for the end of both directions, so through one it waits for the close.
    pub(crate) defers_fin: bool,
}

impl Wire for TcpWire {
    fn signals_half_close(&self) -> bool {
        !self.defers_fin
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        let data = ready!(self.socket.poll_read(cx))?;
        Poll::Ready(Ok(data.map_or(Received::End, |data| {
            inbox.hand_over(data);
            Received::Progress
        })))
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        self.socket.poll_write(cx, data).map_err(Into::into)
    }

    fn unacknowledged(&self) -> Option<usize> {
        Some(self.socket.unacknowledged())
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        match self.socket.poll_reset(cx) {
            Poll::Ready(reset) => Poll::Ready(Err(reset.into())),
            Poll::Pending => Poll::Ready(Ok(())),
        }
    }

    fn poll_end_send(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        if !self.defers_fin {
            self.socket.finish();
        }
        Poll::Ready(Ok(()))
    }

    fn poll_close(&mut self, _: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.socket.finish();
        Poll::Ready(Ok(()))
    }

    fn abort(&mut self, reason: &Reset) {
        self.socket.abort(reason.clone());
    }
}
