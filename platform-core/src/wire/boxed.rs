//! One wire type for a backend with several transports.

use alloc::boxed::Box;
use core::{
    fmt,
    task::{Context, Poll},
};

use super::{Buffered, Closer, Inbox, Received, SendFailure, Wire};
use crate::{Limits, Reset};

/// Any [`Wire`], so that `Buffered<BoxedWire>` can be a backend's one stream type. A wasm module then
/// links only the wires that it dials.
pub struct BoxedWire(Box<dyn Wire + Send + Sync>);

impl Buffered<BoxedWire> {
    /// Like [`new`](Self::new), with the wire in a box, and [with a closer](Self::with_closer).
    pub fn boxed(wire: impl Wire + Send + Sync + 'static, limits: &Limits, closer: Closer) -> Self {
        Self::new(BoxedWire(Box::new(wire)), limits).with_closer(closer)
    }
}

impl fmt::Debug for BoxedWire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BoxedWire").finish_non_exhaustive()
    }
}

#[deny(
    clippy::missing_trait_methods,
    reason = "a default would hide the wire's own"
)]
impl Wire for BoxedWire {
    fn signals_half_close(&self) -> bool {
        self.0.signals_half_close()
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        self.0.poll_receive(cx, inbox)
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        self.0.poll_send(cx, data)
    }

    fn send_vectored(
        &mut self,
        cx: &mut Context<'_>,
        slices: &[&[u8]],
        credit: usize,
    ) -> Result<usize, SendFailure> {
        self.0.send_vectored(cx, slices, credit)
    }

    fn send_in_place(
        &mut self,
        cx: &mut Context<'_>,
        header: &[u8],
        payload: &mut [u8],
        credit: usize,
    ) -> usize {
        self.0.send_in_place(cx, header, payload, credit)
    }

    fn unflushed(&self) -> usize {
        self.0.unflushed()
    }

    fn unacknowledged(&self) -> Option<usize> {
        self.0.unacknowledged()
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.0.poll_flush(cx)
    }

    fn poll_end_send(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.0.poll_end_send(cx)
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.0.poll_close(cx)
    }

    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        self.0.poll_finish(cx)
    }

    fn abort(&mut self, reason: &Reset) {
        self.0.abort(reason);
    }

    fn read_directly(&mut self) {
        self.0.read_directly();
    }

    fn reset_if_killed(&mut self) {
        self.0.reset_if_killed();
    }
}
