//! Large data that leaves from the caller's memory, and not from the send buffer.
//!
//! It is written a batch at a time, for as long as the socket takes each batch whole. A batch is within the
//! stream's credit, so what the socket leaves of the last one may wait in the encoder's output (rule 6).

use core::task::{Context, Poll};

use platform_core::{Clock, MAX_SLICES, Reset};

use super::{Input, WebSocket, Writing};
use crate::websocket::{Socket, encoder::BATCH};

/// One call writes no more, so that the stream soon reads and yields.
const MOST_BATCHES: usize = 16;

impl<S: Socket, C: Clock> WebSocket<S, C> {
    /// Whether nothing waits to be written, and the peer has not ended.
    fn may_write_directly(&self) -> bool {
        matches!(self.writing, Writing::Flushed)
            && self.encoder.output().is_empty()
            && !matches!(self.input, Input::Ended(_))
    }

    /// Masks `slices` into the encoder's output, and says how many bytes it has taken.
    pub(super) fn write_slices(
        &mut self,
        cx: &mut Context<'_>,
        slices: &[&[u8]],
        credit: usize,
    ) -> Result<usize, Reset> {
        let mut rests = [&[][..]; MAX_SLICES];
        rests
            .iter_mut()
            .zip(slices)
            .for_each(|(rest, slice)| *rest = slice);
        let total = slices.iter().map(|slice| slice.len()).sum::<usize>();
        // Batches of one size leave no few bytes over for a system call of their own.
        let batches = total.div_ceil(credit.clamp(1, BATCH));
        let batch = total.div_ceil(batches.max(1)).min(credit);

        let mut taken = 0;
        for _ in 0..batches.min(MOST_BATCHES) {
            if !self.may_write_directly() {
                break;
            }
            for rest in &mut rests[..slices.len().min(MAX_SLICES)] {
                let part = &rest[..rest.len().min(batch - self.unflushed)];
                let encoded = self.encoder.encode(part, || self.socket.next_mask())?;
                self.unflushed += encoded;
                *rest = &rest[encoded..];
                if !rest.is_empty() {
                    break;
                }
            }
            taken += self.unflushed;
            // `poll_flush` reports how that went.
            let _ = self.poll_drain(cx);
        }
        Ok(taken)
    }

    /// Masks a message's `payload` where it is, and says how many bytes it has taken of that and of
    /// `header`, which is what is left of the message's own.
    pub(super) fn write_in_place(
        &mut self,
        cx: &mut Context<'_>,
        header: &[u8],
        mut payload: &mut [u8],
        credit: usize,
    ) -> usize {
        if !self.may_write_directly() || header.len() >= credit {
            return 0;
        }
        let mut taken = match self.encoder.encode(header, || self.socket.next_mask()) {
            Ok(taken) => taken,
            Err(violation) => {
                self.writing = Writing::Failed(violation);
                header.len()
            }
        };
        self.unflushed = taken;
        if taken < header.len() || !matches!(self.writing, Writing::Flushed) {
            return taken;
        }
        for _ in 0..MOST_BATCHES {
            let most = payload.len().min(credit - self.unflushed);
            let length =
                (self.encoder).encode_in_place(&mut payload[..most], || self.socket.next_mask());
            let (masked, rest) = payload.split_at_mut(length);
            self.write_masked(cx, masked);
            self.unflushed += length;
            (payload, taken) = (rest, taken + length);
            let _ = self.poll_drain(cx);
            if length == 0 || !self.may_write_directly() {
                break;
            }
        }
        taken
    }

    /// Writes the encoder's output and then `masked`. What the socket does not take joins the output.
    fn write_masked(&mut self, cx: &mut Context<'_>, mut masked: &[u8]) {
        while !masked.is_empty() {
            let header = self.encoder.output();
            let written = match self.socket.poll_write_frame(cx, header, masked) {
                Poll::Ready(Ok(written)) => written,
                Poll::Ready(Err(reset)) => return self.writing = Writing::Failed(reset),
                Poll::Pending => return self.encoder.append_masked(masked),
            };
            masked = &masked[written.saturating_sub(header.len())..];
            self.encoder.advance(written);
            self.written += written as u64;
            self.writing = Writing::Unflushed;
        }
    }
}
