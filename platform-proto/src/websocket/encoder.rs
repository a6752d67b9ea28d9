//! Frames what this end sends, and masks it in the same pass.

use alloc::vec::Vec;
use core::{fmt, mem};

use platform_core::{
    Mode, Reset,
    wire::frame::{BINARY, CLOSE, CONTINUATION, Header, MAX_CONTROL, PING, PONG, TEXT},
};

use super::{NORMAL_CLOSURE, Role, header::HeaderReader, mask::Mask, output::Output, violation};

/// The largest message that a byte stream sends.
const MAX_STREAM_MESSAGE: usize = 64 * 1024;
/// A longer message is sent in fragments, between which a pong can leave.
const MAX_FRAGMENT: usize = 128 * 1024;
/// `encode` begins no further frame once the output has this much.
const BATCH: usize = 128 * 1024;
/// Past this many waiting pongs only the latest is kept, as RFC 6455, 5.5.3 allows.
const MAX_WAITING: usize = 16;

/// Turns what a stream sends into frames, and puts control frames between them.
///
/// A client's methods that may begin a frame call `next_mask` for its masking key, which on a real
/// network must be unpredictable (RFC 6455, 10.3). A server's never call it.
pub struct Encoder {
    role: Role,
    mode: Mode,
    /// In message mode, the header of the stream's next frame.
    header: HeaderReader,
    frame: Frame,
    next: Next,
    /// The opcodes and payloads of control frames that wait for the end of `frame`.
    control: Vec<(u8, Vec<u8>)>,
    /// The code and reason of our Close, once they are chosen.
    close_payload: Vec<u8>,
    has_closed: bool,
    output: Output,
}

/// The frame whose header was the last to be encoded.
#[derive(Default)]
struct Frame {
    left: usize,
    mask: Option<Mask>,
}

/// What the stream's next bytes are, once the frame is full.
enum Next {
    /// The start of a message.
    Message,
    /// So many more bytes of a message that is sent in fragments.
    Fragments(u64),
    /// So many more bytes of the code and reason to close with.
    ClosePayload(usize),
}

impl Encoder {
    /// An encoder for the end `role`, of a stream whose bytes are as `mode` says.
    pub fn new(role: Role, mode: Mode) -> Self {
        Self {
            role,
            mode,
            header: HeaderReader::default(),
            frame: Frame::default(),
            next: Next::Message,
            control: Vec::new(),
            close_payload: Vec::new(),
            has_closed: false,
            output: Output::default(),
        }
    }

    /// The bytes that wait for the socket.
    #[inline]
    pub fn output(&self) -> &[u8] {
        self.output.bytes()
    }

    /// Removes from the front of the [`output`](Self::output) what the socket has taken.
    #[inline]
    pub fn advance(&mut self, written: usize) {
        self.output.advance(written);
    }

    /// Encodes from the front of `data`, which may begin and end anywhere, and says how much.
    ///
    /// The output is bounded, so this may take nothing unless the output is empty.
    pub fn encode(
        &mut self,
        data: &[u8],
        mut next_mask: impl FnMut() -> [u8; 4],
    ) -> Result<usize, Reset> {
        let mut input = data;
        while !input.is_empty() && self.output.appended() < BATCH {
            if self.frame.left == 0 {
                self.encode_control(&mut next_mask);
                if let Some(header) = self.next_header(&mut input)? {
                    self.begin_frame(header, &mut next_mask);
                }
            }
            if self.frame.left > 0 {
                self.fill_frame(&mut input);
            }
        }
        Ok(data.len() - input.len())
    }

    /// Encodes the control frames that are queued, unless a data frame is only partly encoded.
    #[inline]
    pub fn encode_control(&mut self, mut next_mask: impl FnMut() -> [u8; 4]) {
        if self.frame.left == 0 && !self.control.is_empty() {
            for (opcode, payload) in mem::take(&mut self.control) {
                self.begin_frame(Header::new(opcode, payload.len()), &mut next_mask);
                self.fill_frame(&mut &payload[..]);
            }
        }
    }

    /// The bytes that the frame under way still needs, before a control frame can follow it.
    #[inline]
    pub(super) fn left_of_frame(&self) -> usize {
        self.frame.left
    }

    /// Whether the socket has taken every control frame, and all else that is encoded.
    #[inline]
    pub(super) fn is_drained(&self) -> bool {
        self.control.is_empty() && self.output().is_empty()
    }

    /// The header of the next data frame, if `input` has enough to decide it.
    #[inline]
    fn next_header(&mut self, input: &mut &[u8]) -> Result<Option<Header>, Reset> {
        if self.mode == Mode::Bytes {
            let length = input.len().min(MAX_STREAM_MESSAGE);
            return Ok(Some(Header::new(BINARY, length)));
        }
        let (opcode, left) = match self.next {
            Next::Fragments(left) => (CONTINUATION, left),
            Next::ClosePayload(0) => return Err(violation("the caller sent a frame after Close")),
            Next::ClosePayload(left) => {
                let (part, rest) = input.split_at(input.len().min(left));
                self.close_payload.extend_from_slice(part);
                self.next = Next::ClosePayload(left - part.len());
                *input = rest;
                return Ok(None);
            }
            Next::Message => {
                let Some(header) = self.header.read(input) else {
                    return Ok(None);
                };
                let is_whole = header.is_final && header.mask.is_none();
                match header.opcode {
                    TEXT | BINARY if is_whole => (header.opcode, header.length),
                    CLOSE if is_whole && header.length <= MAX_CONTROL as u64 => {
                        self.next = Next::ClosePayload(header.length as usize);
                        return Ok(None);
                    }
                    _ => return Err(violation("the caller sent a frame that is no message")),
                }
            }
        };
        let length = left.min(MAX_FRAGMENT as u64);
        self.next = match left - length {
            0 => Next::Message,
            left => Next::Fragments(left),
        };
        Ok(Some(Header {
            is_final: length == left,
            ..Header::new(opcode, length as usize)
        }))
    }

    #[inline]
    fn begin_frame(&mut self, mut header: Header, next_mask: impl FnOnce() -> [u8; 4]) {
        header.mask = (self.role == Role::Client).then(next_mask);
        let (bytes, size) = header.format();
        self.output.append(size).copy_from_slice(&bytes[..size]);
        self.frame = Frame {
            left: header.length as usize,
            mask: header.mask.map(Mask),
        };
    }

    /// Takes as much of the frame's payload as `input` has.
    #[inline]
    fn fill_frame(&mut self, input: &mut &[u8]) {
        let (payload, rest) = input.split_at(self.frame.left.min(input.len()));
        let space = self.output.append(payload.len());
        match &mut self.frame.mask {
            Some(mask) => mask.copy(payload, space),
            None => space.copy_from_slice(payload),
        }
        self.frame.left -= payload.len();
        *input = rest;
    }

    /// Queues a ping, unless our Close has gone before.
    pub fn ping(&mut self) {
        self.queue(PING, &[]);
    }

    /// Queues the answer to a ping that the [`Decoder`](super::Decoder) gave, unless our Close has gone
    /// before.
    pub fn pong(&mut self, payload: &[u8]) {
        self.queue(PONG, payload);
    }

    /// Queues the answer to the peer's Close, which repeats its code, unless ours has gone before.
    pub fn answer_close(&mut self, code: Option<u16>) {
        if !self.has_closed {
            self.close_payload = code.into_iter().flat_map(u16::to_be_bytes).collect();
            self.queue_close();
        }
    }

    /// Queues our Close, with the code that the stream has sent, or else 1000. Repeating it is harmless.
    pub fn close(&mut self) {
        if !self.has_closed {
            if self.close_payload.is_empty() {
                self.close_payload = NORMAL_CLOSURE.to_be_bytes().into();
            }
            self.queue_close();
        }
    }

    /// The code of the Close that has been queued.
    pub fn close_code(&self) -> Option<u16> {
        let code = self
            .close_payload
            .first_chunk()
            .filter(|_| self.has_closed)?;
        Some(u16::from_be_bytes(*code))
    }

    fn queue_close(&mut self) {
        self.control.push((CLOSE, self.close_payload.clone()));
        self.has_closed = true;
    }

    fn queue(&mut self, opcode: u8, payload: &[u8]) {
        if self.has_closed {
            return;
        }
        if self.control.len() == MAX_WAITING {
            self.control.clear();
        }
        self.control.push((opcode, payload.into()));
    }
}

impl fmt::Debug for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Encoder")
            .field("role", &self.role)
            .field("mode", &self.mode)
            .finish_non_exhaustive()
    }
}
