//! Large data that passes between the caller's memory and the wire, with no copy through the buffers.

use core::task::{Context, Poll};

use super::{Buffered, Input, miscounted};
use crate::{
    MAX_SLICES, Stream,
    wire::{SendFailure, Wire},
};

impl<W: Wire> Buffered<W> {
    /// Small data is worth gathering, and nothing may overtake what is queued.
    pub(super) fn may_skip_queue(&self, length: usize) -> bool {
        let is_large = length.min(self.writable_bytes()) >= self.queued.limit().div_ceil(8);
        is_large && self.queued.is_empty()
    }

    /// Whether `length` lacks only the credit that an earlier send spent on bytes which have left. The
    /// next update returns that, and then one system call does for what would take two now.
    pub(super) fn is_worth_an_update(&self, length: usize) -> bool {
        length > self.writable_bytes()
            && self.unflushed > 0
            && self.wire.as_ref().is_some_and(|wire| wire.unflushed() == 0)
    }

    pub(super) fn send_slices_directly(&mut self, cx: &mut Context<'_>, slices: &[&[u8]]) -> usize {
        let slices = &slices[..slices.len().min(MAX_SLICES)];
        let offered = slices.iter().map(|slice| slice.len()).sum();
        self.skip_queue(offered, |wire, credit| {
            wire.send_vectored(cx, slices, credit)
        })
    }

    /// Has `send` offer the wire so many bytes and the credit, and says how many are accepted.
    ///
    /// They spend credit all the same, which returns only in an update. That is what makes a busy
    /// sender read and yield.
    pub(super) fn skip_queue(
        &mut self,
        offered: usize,
        send: impl FnOnce(&mut W, usize) -> Result<usize, SendFailure>,
    ) -> usize {
        let credit = self.writable_bytes();
        let Some(wire) = &mut self.wire else {
            return 0;
        };
        // After a failure, what would have been queued counts as accepted and lost.
        let mut accepted = offered.min(credit);
        match send(wire, credit) {
            Ok(taken) if taken <= offered => accepted = taken,
            Ok(_) => self.abort(miscounted()),
            Err(failure) => self.fail_send(failure),
        }
        self.unflushed += accepted.min(credit);
        self.set_mid_send(false);
        self.details.bytes_sent += accepted.saturating_sub(credit) as u64;
        self.wake();
        accepted
    }

    /// An update's read, which goes to `space` if that overtakes nothing. It says how much of it is filled.
    pub(super) fn receive_into(&mut self, cx: &mut Context<'_>, space: &mut [u8]) -> usize {
        let mut filled = 0;
        if let Some(wire) = &mut self.wire
            && self.input == Input::Open
            && self.unread.len() == 0
        {
            let (room, mut inbox) = (space.len(), self.unread.inbox_into(space));
            let result = wire.poll_receive(cx, &mut inbox);
            filled = room - inbox.direct_room();
            self.details.bytes_received += (filled + self.unread.len()) as u64;
            match result {
                Poll::Pending => return filled,
                Poll::Ready(result) => self.note_received(result),
            }
        }
        if filled == 0 {
            self.drive_receive(cx);
        }
        filled
    }
}
