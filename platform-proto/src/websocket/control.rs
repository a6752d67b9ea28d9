//! The control frames that this end has yet to encode.

use alloc::{boxed::Box, vec::Vec};
use core::mem;

use platform_core::wire::frame::CLOSE;

use super::NORMAL_CLOSURE;

/// Past this many waiting pongs only the latest is kept, as RFC 6455, 5.5.3 allows.
const MAX_WAITING: usize = 16;

/// It holds no memory while no frame waits and no Close has begun.
#[derive(Default)]
pub(super) struct ControlQueue(Option<Box<State>>);

#[derive(Default)]
struct State {
    /// Their opcodes and payloads.
    waiting: Vec<(u8, Vec<u8>)>,
    /// The code and reason of our Close, once they are chosen.
    close_payload: Vec<u8>,
    has_closed: bool,
}

impl ControlQueue {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.as_ref().is_none_or(|state| state.waiting.is_empty())
    }

    /// Removes the frames that wait.
    pub(super) fn take(&mut self) -> Vec<(u8, Vec<u8>)> {
        let waiting = mem::take(&mut self.0.get_or_insert_default().waiting);
        (self.0).take_if(|state| !state.has_closed && state.close_payload.is_empty());
        waiting
    }

    /// Queues a ping or a pong, unless our Close has gone before.
    pub(super) fn push(&mut self, opcode: u8, payload: &[u8]) {
        if let Some(state) = self.before_close() {
            if state.waiting.len() == MAX_WAITING {
                state.waiting.clear();
            }
            state.waiting.push((opcode, payload.into()));
        }
    }

    /// Adds to the code and reason that [`close`](Self::close) will send.
    pub(super) fn extend_close(&mut self, part: &[u8]) {
        if let Some(state) = self.before_close() {
            state.close_payload.extend_from_slice(part);
        }
    }

    pub(super) fn answer_close(&mut self, code: Option<u16>) {
        if let Some(state) = self.before_close() {
            state.close_payload = code.into_iter().flat_map(u16::to_be_bytes).collect();
            state.queue_close();
        }
    }

    pub(super) fn close(&mut self) {
        if let Some(state) = self.before_close() {
            if state.close_payload.is_empty() {
                state.close_payload = NORMAL_CLOSURE.to_be_bytes().into();
            }
            state.queue_close();
        }
    }

    pub(super) fn close_code(&self) -> Option<u16> {
        let state = self.0.as_ref().filter(|state| state.has_closed)?;
        Some(u16::from_be_bytes(*state.close_payload.first_chunk()?))
    }

    /// `None` once our Close is queued, since nothing may follow that.
    fn before_close(&mut self) -> Option<&mut State> {
        Some(&mut **self.0.get_or_insert_default()).filter(|state| !state.has_closed)
    }
}

impl State {
    fn queue_close(&mut self) {
        self.waiting.push((CLOSE, self.close_payload.clone()));
        self.has_closed = true;
    }
}
