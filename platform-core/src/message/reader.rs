//! Gathers a message that is not whole in the read buffer: a large one, or one in fragments.

use alloc::{string::String, vec::Vec};
use core::{
    mem,
    task::{Context, Poll, ready},
};

use super::Message;
use crate::{
    Ended, Reset, ResetKind, Stream,
    wire::frame::{BINARY, CONTINUATION, Header, MAX_HEADER, TEXT},
};

/// Room is made for at most this many times what has arrived, whatever a header claims.
const GROWTH: usize = 16;
/// A shorter rest of a frame is read through the read buffer, in one system call with what follows it.
const MIN_DIRECT_READ: usize = 64 * 1024;
/// The space for a read must be zeroed first, which should not push it out of the processor's cache.
const MAX_DIRECT_READ: usize = 512 * 1024;

/// The backend has checked the frames. They are checked again only so that a faulty one can cause
/// neither unbounded memory nor false text.
pub(super) struct Reader {
    limit: usize,
    state: State,
    /// The opcode of the message that has begun.
    opcode: Option<u8>,
    /// What has arrived, and then zeros that a direct read has yet to fill.
    payload: Vec<u8>,
    arrived: usize,
}

#[derive(Clone, Copy)]
enum State {
    Header {
        bytes: [u8; MAX_HEADER],
        held: usize,
    },
    Payload {
        left: usize,
        is_last: bool,
    },
}

const BETWEEN_FRAMES: State = State::Header {
    bytes: [0; MAX_HEADER],
    held: 0,
};

fn faulty(kind: ResetKind, what: &str) -> Reset {
    Reset::new(kind, String::from("the backend passed on ") + what)
}

pub(super) fn not_text() -> Reset {
    faulty(ResetKind::Protocol, "text that is not UTF-8")
}

impl Reader {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            limit,
            state: BETWEEN_FRAMES,
            opcode: None,
            payload: Vec::new(),
            arrived: 0,
        }
    }

    /// The bytes that the message has, and the least that it still lacks.
    pub(super) fn progress(&self) -> (usize, usize) {
        match self.state {
            State::Header { .. } => (self.arrived, 1),
            State::Payload { left, .. } => (self.arrived, left),
        }
    }

    /// Takes bytes from the front of `input`, up to the end of the message.
    pub(super) fn read(&mut self, input: &mut &[u8]) -> Result<Option<Message>, Reset> {
        loop {
            match &mut self.state {
                State::Payload { left: 0, is_last } if *is_last => return self.finish().map(Some),
                State::Payload { left: 0, .. } => self.state = BETWEEN_FRAMES,
                _ if input.is_empty() => return Ok(None),
                State::Header { .. } => {
                    if let Some(header) = self.read_header(input) {
                        self.begin_frame(header)?;
                    }
                }
                State::Payload { left, is_last } => {
                    let (part, rest) = input.split_at(input.len().min(*left));
                    // The zeros stay, or a wire that never reads into them would have them made anew each time.
                    let zeros = &mut self.payload[self.arrived..];
                    let (inside, beyond) = part.split_at(part.len().min(zeros.len()));
                    zeros[..inside.len()].copy_from_slice(inside);
                    let lacking = *left - inside.len();
                    make_room(
                        &mut self.payload,
                        beyond.len(),
                        lacking,
                        *is_last,
                        self.limit,
                    );
                    self.payload.extend_from_slice(beyond);
                    self.arrived += part.len();
                    (*input, *left) = (rest, *left - part.len());
                }
            }
        }
    }

    /// Updates `stream`, and has it read into the message if there is room for much of the frame already.
    /// So the memory still grows only in [`read`](Self::read), which must follow.
    pub(super) fn poll_update(
        &mut self,
        stream: &mut impl Stream,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(), Ended>> {
        let State::Payload { left, .. } = &mut self.state else {
            return stream.poll_update(cx);
        };
        let room = (self.payload.capacity() - self.arrived).min(*left);
        if room < MIN_DIRECT_READ && self.payload.len() == self.arrived {
            return stream.poll_update(cx);
        }
        let end = self.arrived + room.min(MAX_DIRECT_READ);
        self.payload.resize(end, 0);
        let filled = ready!(stream.poll_update_into(cx, &mut self.payload[self.arrived..]))?;
        // Only a faulty stream claims more.
        let filled = filled.min(end - self.arrived);
        self.arrived += filled;
        *left -= filled;
        Poll::Ready(Ok(()))
    }

    fn read_header(&mut self, input: &mut &[u8]) -> Option<Header> {
        let State::Header { bytes, held } = &mut self.state else {
            return None;
        };
        if let (0, Some((header, size))) = (*held, Header::parse(input)) {
            *input = &input[size..];
            return Some(header);
        }
        bytes[*held] = *input.split_off_first()?;
        *held += 1;
        Some(Header::parse(&bytes[..*held])?.0)
    }

    fn begin_frame(&mut self, header: Header) -> Result<(), Reset> {
        match (self.opcode, header.opcode) {
            _ if header.mask.is_some() => {
                return Err(faulty(ResetKind::Protocol, "a masked frame"));
            }
            (None, TEXT | BINARY) => self.opcode = Some(header.opcode),
            (Some(_), CONTINUATION) => {}
            _ => return Err(faulty(ResetKind::Protocol, "a frame that is out of place")),
        }
        if header.length > (self.limit - self.arrived) as u64 {
            return Err(faulty(ResetKind::Overflow, "a message above the limit"));
        }
        self.state = State::Payload {
            left: header.length as usize,
            is_last: header.is_final,
        };
        Ok(())
    }

    fn finish(&mut self) -> Result<Message, Reset> {
        let payload = mem::take(&mut self.payload);
        match self.opcode.take() {
            Some(TEXT) => String::from_utf8(payload)
                .map(Message::Text)
                .map_err(|_| not_text()),
            _ => Ok(Message::Binary(payload)),
        }
    }
}

/// Makes room for `part` more bytes of a frame that has `left`, in few steps and within `limit`.
fn make_room(payload: &mut Vec<u8>, part: usize, left: usize, is_last: bool, limit: usize) {
    let (length, needed) = (payload.len(), payload.len() + part);
    if needed > payload.capacity() {
        let capacity = if is_last {
            step_towards(length + left, needed)
        } else {
            needed.saturating_mul(2).min(limit)
        };
        payload.reserve_exact(capacity - length);
    }
}

/// The least of `whole`, a `GROWTH`th of it, and so on, that holds `needed`. Counting down from the
/// end keeps the last step from copying a message that is nearly whole.
fn step_towards(whole: usize, needed: usize) -> usize {
    let mut capacity = whole;
    while capacity / GROWTH >= needed {
        capacity /= GROWTH;
    }
    capacity
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_follows_what_has_arrived_and_little_is_moved() {
        const WHOLE: usize = 1 << 20;
        for piece in [1, 1000, 65_526, 65_536, WHOLE] {
            let (mut payload, mut moved) = (Vec::new(), 0);
            while let left @ 1.. = WHOLE - payload.len() {
                let (part, capacity) = (piece.min(left), payload.capacity());
                make_room(&mut payload, part, left, true, WHOLE);
                if payload.capacity() != capacity {
                    moved += payload.len();
                }
                payload.resize(payload.len() + part, 0);
                assert!(payload.capacity() <= WHOLE.min(GROWTH * payload.len()));
            }
            assert!(
                moved <= WHOLE / (GROWTH - 1),
                "{moved} in pieces of {piece}"
            );
        }
    }
}
