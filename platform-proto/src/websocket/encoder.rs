//! Frames what this end sends, and masks it in the same pass.

use core::fmt;

use platform_core::{
    Mode, Reset,
    wire::frame::{BINARY, CLOSE, CONTINUATION, Header, MAX_CONTROL, PING, PONG, TEXT},
};

use super::{
    Role, control::ControlQueue, header::HeaderReader, mask::Mask, output::Output, violation,
};

/// The largest message that a byte stream sends.
const MAX_STREAM_MESSAGE: usize = 64 * 1024;
/// A longer message is sent in fragments, between which a pong can leave. With its header, one fits the
/// default send buffer, and so leaves in one system call.
const MAX_FRAGMENT: usize = 127 * 1024;
/// `encode` begins no further frame once the output has this much.
pub(super) const BATCH: usize = 128 * 1024;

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
    /// They wait for the end of `frame`.
    control: ControlQueue,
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
            control: ControlQueue::default(),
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
                self.encode_whole_messages(&mut input, &mut next_mask);
                if input.is_empty() || self.output.appended() >= BATCH {
                    break;
                }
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

    /// Like [`encode`](Self::encode) for the rest of a message whose header it has been given, but it masks
    /// one frame's payload where it is, and puts only a header in the output.
    ///
    /// The socket must be given the output and then so many bytes of `data`. Pass those that it does not
    /// take to [`append_masked`](Self::append_masked), before anything else is encoded.
    pub fn encode_in_place(
        &mut self,
        data: &mut [u8],
        mut next_mask: impl FnMut() -> [u8; 4],
    ) -> usize {
        if let (0, Next::Fragments(left)) = (self.frame.left, &self.next)
            && !data.is_empty()
        {
            let header = self.next_fragment(CONTINUATION, *left);
            self.encode_control(&mut next_mask);
            self.begin_frame(header, next_mask);
        }
        let length = self.frame.left.min(data.len());
        if let Some(mask) = &mut self.frame.mask {
            mask.apply(&mut data[..length]);
        }
        self.frame.left -= length;
        length
    }

    /// Copies to the output what the socket did not take after [`encode_in_place`](Self::encode_in_place).
    pub fn append_masked(&mut self, masked: &[u8]) {
        self.output.append_payload(masked, &mut None);
    }

    /// Encodes the control frames that are queued, unless a data frame is only partly encoded.
    #[inline]
    pub fn encode_control(&mut self, mut next_mask: impl FnMut() -> [u8; 4]) {
        if self.frame.left == 0 && !self.control.is_empty() {
            for (opcode, payload) in self.control.take() {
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

    /// The usual case in message mode, which needs no state: messages that `input` has whole, and that each
    /// fit one frame. It stops at anything else.
    fn encode_whole_messages(&mut self, input: &mut &[u8], mut next_mask: impl FnMut() -> [u8; 4]) {
        if self.mode == Mode::Bytes || !matches!(self.next, Next::Message) {
            return;
        }
        while self.output.appended() < BATCH
            && let Some((mut header, size)) = self.header.parse_whole(input)
            && let Some(payload) = header.whole_message(&input[size..], MAX_FRAGMENT)
        {
            header.mask = (self.role == Role::Client).then(&mut next_mask);
            self.output.append_header(header);
            self.output
                .append_payload(payload, &mut header.mask.map(Mask));
            *input = &input[size + payload.len()..];
        }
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
                self.control.extend_close(part);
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
        Ok(Some(self.next_fragment(opcode, left)))
    }

    /// The header of the next frame of a message that has so many bytes `left`.
    #[inline]
    fn next_fragment(&mut self, opcode: u8, left: u64) -> Header {
        let length = left.min(MAX_FRAGMENT as u64);
        self.next = match left - length {
            0 => Next::Message,
            left => Next::Fragments(left),
        };
        Header {
            is_final: length == left,
            ..Header::new(opcode, length as usize)
        }
    }

    #[inline]
    fn begin_frame(&mut self, mut header: Header, next_mask: impl FnOnce() -> [u8; 4]) {
        header.mask = (self.role == Role::Client).then(next_mask);
        self.output.append_header(header);
        self.frame = Frame {
            left: header.length as usize,
            mask: header.mask.map(Mask),
        };
    }

    /// Takes as much of the frame's payload as `input` has.
    #[inline]
    fn fill_frame(&mut self, input: &mut &[u8]) {
        let (payload, rest) = input.split_at(self.frame.left.min(input.len()));
        self.output.append_payload(payload, &mut self.frame.mask);
        self.frame.left -= payload.len();
        *input = rest;
    }

    /// Queues a ping, unless our Close has gone before.
    pub fn ping(&mut self) {
        self.control.push(PING, &[]);
    }

    /// Queues the answer to a ping that the [`Decoder`](super::Decoder) gave, unless our Close has gone
    /// before.
    pub fn pong(&mut self, payload: &[u8]) {
        self.control.push(PONG, payload);
    }

    /// Queues the answer to the peer's Close, which repeats its code, unless ours has gone before.
    pub fn answer_close(&mut self, code: Option<u16>) {
        self.control.answer_close(code);
    }

    /// Queues our Close, with the code that the stream has sent, or else 1000. Repeating it is harmless.
    pub fn close(&mut self) {
        self.control.close();
    }

    /// The code of the Close that has been queued.
    pub fn close_code(&self) -> Option<u16> {
        self.control.close_code()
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
