//! Message mode on the whole WebSocket wire, over a socket in memory that cuts and delays.

use std::{
    cell::{Cell, RefCell},
    task::{Context, Poll},
    time::Duration,
};

use platform_core::{
    Clock, Instant, Limits, Messages, Mode, Reset, future::YieldNow, wire::Buffered,
};
use platform_proto::websocket::{Role, Socket, WebSocket};

use crate::Length;

/// After so many calls they take all that they are offered, so that tiny ones cannot make a run slow.
const CUT_CALLS: usize = 400;

/// Both directions of a socket. Its peer hangs up once its bytes are read.
pub(super) struct Link<'a> {
    input: Cell<&'a [u8]>,
    /// While this is set, the end of `input` is a wait with no wake-up, and not a hang-up.
    pub(super) is_held_open: Cell<bool>,
    pub(super) written: RefCell<Vec<u8>>,
    /// The most that each call in turn moves. Zero makes it wait.
    lengths: &'a [Length],
    calls: Cell<usize>,
    mask: Cell<u32>,
}

impl<'a> Link<'a> {
    pub(super) fn new(input: &'a [u8], lengths: &'a [Length]) -> Self {
        Self {
            input: input.into(),
            is_held_open: false.into(),
            written: RefCell::default(),
            lengths,
            calls: Cell::default(),
            mask: Cell::default(),
        }
    }

    pub(super) fn messages(
        &self,
        role: Role,
        limits: &Limits,
    ) -> Messages<Buffered<WebSocket<&Self, NoClock>>> {
        let wire = WebSocket::new(self, Vec::new(), role, Mode::Messages, limits);
        Messages::new(Buffered::new(wire, limits), limits)
    }

    fn poll_length(&self, cx: &Context<'_>, offered: usize) -> Poll<usize> {
        let call = self.calls.replace(self.calls.get() + 1);
        match self.lengths[call % self.lengths.len()].get() {
            _ if call >= CUT_CALLS => Poll::Ready(offered),
            0 => {
                cx.waker().wake_by_ref();
                Poll::Pending
            }
            most => Poll::Ready(offered.min(most)),
        }
    }
}

impl Socket for &Link<'_> {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<Result<usize, Reset>> {
        let input = self.input.get();
        if input.is_empty() && self.is_held_open.get() {
            return Poll::Pending;
        }
        self.poll_length(cx, buffer.len().min(input.len()))
            .map(|length| {
                buffer[..length].copy_from_slice(&input[..length]);
                self.input.set(&input[length..]);
                Ok(length)
            })
    }

    fn has_input(&self) -> bool {
        !self.input.get().is_empty()
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<Result<usize, Reset>> {
        self.poll_write_frame(cx, &[], bytes)
    }

    fn poll_write_frame(
        &mut self,
        cx: &mut Context<'_>,
        header: &[u8],
        payload: &[u8],
    ) -> Poll<Result<usize, Reset>> {
        self.poll_length(cx, header.len() + payload.len())
            .map(|length| {
                let of_header = length.min(header.len());
                let mut written = self.written.borrow_mut();
                written.extend_from_slice(&header[..of_header]);
                written.extend_from_slice(&payload[..length - of_header]);
                Ok(length)
            })
    }

    fn poll_flush(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        Poll::Ready(Ok(()))
    }

    fn unacknowledged(&self) -> Option<usize> {
        None
    }

    fn poll_close(&mut self, _: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }

    fn abort(&mut self) {}

    fn next_mask(&mut self) -> [u8; 4] {
        self.mask.set(self.mask.get().wrapping_add(0x0103_0507));
        self.mask.get().to_le_bytes()
    }
}

/// The wire is given no clock, so it has no keep-alive.
pub(super) enum NoClock {}

impl Clock for NoClock {
    type Sleep = YieldNow;
    type Yield = YieldNow;

    fn now(&self) -> Instant {
        match *self {}
    }

    fn unix_time(&self) -> Duration {
        match *self {}
    }

    fn sleep_until(&self, _: Instant) -> YieldNow {
        match *self {}
    }

    fn yield_now(&self) -> YieldNow {
        match *self {}
    }
}
