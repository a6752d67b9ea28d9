//! The one stream type, and the wire of TCP and TLS.

use std::task::{Context, Poll, ready};

use platform_core::{
    Details, Limits, Reset, Stream,
    wire::{Buffered, Inbox, Received, SendFailure, Wire},
};

use crate::socket::Socket;

/// A simulated stream or substream, at either end.
#[derive(Debug)]
pub struct SimStream(Buffered<Box<dyn Wire + Send + Sync>>);

impl SimStream {
    pub(crate) fn new(
        wire: impl Wire + Send + Sync + 'static,
        limits: &Limits,
        details: Details,
    ) -> Self {
        Self(Buffered::new(Box::new(wire) as Box<_>, limits).with_details(details))
    }
}

impl Stream for SimStream {
    platform_core::__forward_stream!(self => self.0);
}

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

    fn abort(&mut self, _: &Reset) {
        Socket::abort(self);
    }
}
