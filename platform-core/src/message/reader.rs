//! Gathers incoming frames into messages.

use alloc::{string::String, vec::Vec};
use core::mem;

use super::Message;
use crate::{
    Reset, ResetKind,
    wire::frame::{BINARY, CONTINUATION, Header, MAX_HEADER, TEXT},
};

/// Room is made for at most this many times what has arrived, whatever a header claims.
const GROWTH: usize = 16;

/// The backend has checked the frames. They are checked again only so that a faulty one can cause
/// neither unbounded memory nor false text.
pub(super) struct Reader {
    limit: usize,
    state: State,
    /// The opcode of the message that has begun.
    opcode: Option<u8>,
    payload: Vec<u8>,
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

impl Reader {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            limit,
            state: BETWEEN_FRAMES,
            opcode: None,
            payload: Vec::new(),
        }
    }

    /// Forgets the message that has begun.
    pub(super) fn clear(&mut self) {
        *self = Self::new(self.limit);
    }

    /// If a message has begun: the bytes that it has, and the least that it still lacks.
    pub(super) fn unfinished(&self) -> Option<(usize, usize)> {
        match (self.state, self.opcode) {
            (State::Header { held: 0, .. }, None) => None,
            (State::Header { .. }, _) => Some((self.payload.len(), 1)),
            (State::Payload { left, .. }, _) => Some((self.payload.len(), left)),
        }
    }

    /// Takes bytes from the front of `input`, up to the end of one message.
    #[inline]
    pub(super) fn read(&mut self, input: &mut &[u8]) -> Result<Option<Message>, Reset> {
        while !input.is_empty() {
            if let Some(header) = self.read_header(input) {
                self.begin_frame(header)?;
            }
            let State::Payload { left, is_last } = &mut self.state else {
                continue;
            };
            let (part, rest) = input.split_at(input.len().min(*left));
            make_room(&mut self.payload, part.len(), *left, *is_last, self.limit);
            self.payload.extend_from_slice(part);
            (*input, *left) = (rest, *left - part.len());
            if let (0, is_last) = (*left, *is_last) {
                self.state = BETWEEN_FRAMES;
                if is_last {
                    return self.finish().map(Some);
                }
            }
        }
        Ok(None)
    }

    #[inline]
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

    #[inline]
    fn begin_frame(&mut self, header: Header) -> Result<(), Reset> {
        match (self.opcode, header.opcode) {
            _ if header.mask.is_some() => {
                return Err(faulty(ResetKind::Protocol, "a masked frame"));
            }
            (None, TEXT | BINARY) => self.opcode = Some(header.opcode),
            (Some(_), CONTINUATION) => {}
            _ => return Err(faulty(ResetKind::Protocol, "a frame that is out of place")),
        }
        if header.length > (self.limit - self.payload.len()) as u64 {
            return Err(faulty(ResetKind::Overflow, "a message above the limit"));
        }
        self.state = State::Payload {
            left: header.length as usize,
            is_last: header.is_final,
        };
        Ok(())
    }

    #[inline]
    fn finish(&mut self) -> Result<Message, Reset> {
        let payload = mem::take(&mut self.payload);
        match self.opcode.take() {
            Some(TEXT) => String::from_utf8(payload)
                .map(Message::Text)
                .map_err(|_| faulty(ResetKind::Protocol, "text that is not UTF-8")),
            _ => Ok(Message::Binary(payload)),
        }
    }
}

/// Makes room for `part` more bytes of a frame that has `left`, in few steps and within `limit`.
#[inline]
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
#[inline]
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
