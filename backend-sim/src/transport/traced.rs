//! Puts in the trace why a wire above a socket was reset, which the socket alone cannot tell.

use std::task::{Context, Poll};

use platform_core::{
    Reset,
    wire::{Inbox, Received, SendFailure, Wire},
};

use crate::handles::platform::SimPlatform;

pub(crate) struct Traced<W> {
    wire: W,
    /// It is `None` once the first reset is noted.
    host: Option<SimPlatform>,
    what: &'static str,
}

impl<W> Traced<W> {
    pub(crate) fn new(wire: W, host: &SimPlatform, what: &'static str) -> Self {
        let host = Some(host.clone());
        Self { wire, host, what }
    }

    fn note(&mut self, reset: &Reset) {
        if let Some(host) = self.host.take() {
            let (name, what) = (host.name(), self.what);
            host.sim.note(format_args!("{what} of {name}: {reset}"));
        }
    }

    fn watch<T>(&mut self, poll: Poll<Result<T, Reset>>) -> Poll<Result<T, Reset>> {
        poll.map(|result| result.inspect_err(|reset| self.note(reset)))
    }

    fn watch_sending<T>(&mut self, result: Result<T, SendFailure>) -> Result<T, SendFailure> {
        if let Err(SendFailure::Reset(reset)) = &result {
            self.note(reset);
        }
        result
    }
}

#[warn(
    clippy::missing_trait_methods,
    reason = "a default would hide the inner wire's own"
)]
impl<W: Wire> Wire for Traced<W> {
    fn signals_half_close(&self) -> bool {
        self.wire.signals_half_close()
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        let poll = self.wire.poll_receive(cx, inbox);
        self.watch(poll)
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        (self.wire.poll_send(cx, data)).map(|result| self.watch_sending(result))
    }

    fn send_vectored(
        &mut self,
        cx: &mut Context<'_>,
        slices: &[&[u8]],
        credit: usize,
    ) -> Result<usize, SendFailure> {
        let result = self.wire.send_vectored(cx, slices, credit);
        self.watch_sending(result)
    }

    fn send_in_place(
        &mut self,
        cx: &mut Context<'_>,
        header: &[u8],
        payload: &mut [u8],
        credit: usize,
    ) -> usize {
        self.wire.send_in_place(cx, header, payload, credit)
    }

    fn unflushed(&self) -> usize {
        self.wire.unflushed()
    }

    fn unacknowledged(&self) -> Option<usize> {
        self.wire.unacknowledged()
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        (self.wire.poll_flush(cx)).map(|result| self.watch_sending(result))
    }

    fn poll_end_send(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        (self.wire.poll_end_send(cx)).map(|result| self.watch_sending(result))
    }

    fn poll_close(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        (self.wire.poll_close(cx)).map(|result| self.watch_sending(result))
    }

    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        let poll = self.wire.poll_finish(cx);
        self.watch(poll)
    }

    fn abort(&mut self, reason: &Reset) {
        self.note(reason);
        self.wire.abort(reason);
    }

    fn read_directly(&mut self) {
        self.wire.read_directly();
    }

    fn reset_if_killed(&mut self) {
        self.wire.reset_if_killed();
    }
}
