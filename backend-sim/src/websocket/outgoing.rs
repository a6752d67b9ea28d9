//! Reads the frames that message mode gives a wire, in whatever pieces they come.

use platform_core::Reset;

use super::frame::{BINARY, CLOSE, CONTINUATION, Header, LAST, TEXT, violation};

#[derive(Default)]
pub(super) struct Outgoing {
    /// A header that is not all there.
    header: Vec<u8>,
    /// The next fragment's opcode, and the bytes that the frame still lacks.
    frame: Option<(u8, u64)>,
    /// The code and reason to close with.
    pub(super) farewell: Vec<u8>,
}

impl Outgoing {
    /// Takes from the front of `input`, and may give a fragment's first byte and payload.
    ///
    /// Each piece of a message is a fragment of its own, so a control frame can be sent at any time.
    pub(super) fn next<'a>(
        &mut self,
        input: &mut &'a [u8],
    ) -> Result<Option<(u8, &'a [u8])>, Reset> {
        let (opcode, left) = match self.frame.take() {
            Some(frame) => frame,
            None => {
                self.header.extend(input.split_off_first());
                let Some(header) = Header::parse(&self.header) else {
                    return Ok(None);
                };
                self.header.clear();
                match (
                    header.opcode,
                    header.length,
                    header.is_last && !header.is_masked,
                ) {
                    (TEXT | BINARY, _, true) | (CLOSE, ..126, true) => {
                        (header.opcode, header.length)
                    }
                    _ => return Err(violation("the caller's frame is no whole message")),
                }
            }
        };
        let (piece, rest) = input.split_at(left.min(input.len() as u64) as usize);
        let left = left - piece.len() as u64;
        *input = rest;
        if opcode == CLOSE || (piece.is_empty() && left > 0) {
            self.farewell.extend_from_slice(piece);
            self.frame = (left > 0).then_some((opcode, left));
            return Ok(None);
        }
        self.frame = (left > 0).then_some((CONTINUATION, left));
        Ok(Some((
            if left == 0 { LAST | opcode } else { opcode },
            piece,
        )))
    }
}
