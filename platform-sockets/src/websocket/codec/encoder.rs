//! Frames and masks what the client sends, in one pass over the bytes.

use std::{cell::Cell, mem, ops::Range};

use async_tungstenite::tungstenite::protocol::frame::{
    FrameHeader,
    coding::{Control, Data, OpCode},
};
use platform_core::Reset;

use super::{
    Mode,
    header::{HeaderReader, violation},
};

/// The largest message that a byte stream sends.
const MAX_PIECE: usize = 64 * 1024;
/// A longer message is sent in fragments, between which a pong can leave.
const MAX_FRAGMENT: usize = 128 * 1024;
/// One call of `encode` begins no further frame once it has made this much.
const BATCH: usize = 128 * 1024;
/// Past this many waiting pongs only the latest is kept, as RFC 6455 allows.
const MAX_WAITING: usize = 16;
const NORMAL: u16 = 1000;

thread_local! {
    /// Serves every socket of the thread whose writes do not have to wait.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Bytes for the socket. It holds no memory while it is empty.
#[derive(Default)]
pub(crate) struct Output {
    /// All of it is initialised, so that masking needs neither `unsafe` nor a second pass.
    storage: Vec<u8>,
    unwritten: Range<usize>,
}

impl Output {
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.storage[self.unwritten.clone()]
    }

    /// Removes `length` bytes from the front.
    pub(crate) fn advance(&mut self, length: usize) {
        self.unwritten.start += length;
        if self.unwritten.is_empty() {
            let storage = mem::take(self).storage;
            // This fails while the thread ends.
            let _ = SPARE.try_with(|spare| spare.set(storage));
        }
    }

    #[inline]
    fn append(&mut self, length: usize) -> &mut [u8] {
        if self.storage.is_empty() {
            self.storage = SPARE.try_with(Cell::take).unwrap_or_default();
        }
        let start = self.unwritten.end;
        self.unwritten.end += length;
        if self.storage.len() < self.unwritten.end {
            self.storage.resize(self.unwritten.end, 0);
        }
        &mut self.storage[start..self.unwritten.end]
    }
}

/// A frame whose header has been written.
#[derive(Default)]
struct Frame {
    left: usize,
    /// It is turned so that it begins at the next byte.
    mask: [u8; 4],
}

impl Frame {
    #[inline]
    fn begin(opcode: OpCode, is_final: bool, length: usize, output: &mut Output) -> Self {
        // A mask must not be predictable, and this generator is a cryptographic one.
        let mask = rand::random::<u32>().to_ne_bytes();
        let header = FrameHeader {
            is_final,
            opcode,
            mask: Some(mask),
            ..FrameHeader::default()
        };
        let mut space = output.append(header.len(length as u64));
        let formatted = header.format(length as u64, &mut space);
        debug_assert!(formatted.is_ok(), "the space is of the header's size");
        Self { left: length, mask }
    }

    /// Takes as much of its payload as `input` has.
    #[inline]
    fn fill(&mut self, input: &mut &[u8], output: &mut Output) {
        let (payload, rest) = input.split_at(self.left.min(input.len()));
        let (words, tail) = payload.as_chunks();
        let (masked_words, masked_tail) = output.append(payload.len()).as_chunks_mut();
        let mask = u32::from_ne_bytes(self.mask);
        for (masked, word) in masked_words.iter_mut().zip(words) {
            *masked = (u32::from_ne_bytes(*word) ^ mask).to_ne_bytes();
        }
        for ((masked, byte), key) in masked_tail.iter_mut().zip(tail).zip(self.mask) {
            *masked = byte ^ key;
        }
        self.mask.rotate_left(tail.len());
        self.left -= payload.len();
        *input = rest;
    }
}

/// What the stream's next bytes are, once the frame is full.
enum Next {
    /// The start of a message.
    Message,
    /// So many more bytes of a message that is sent in fragments.
    Fragments(u64),
    /// So many more bytes of the code and reason to close with.
    Farewell(usize),
}

pub(crate) struct Encoder {
    mode: Mode,
    header: HeaderReader,
    frame: Frame,
    next: Next,
    /// Control frames that wait for the end of `frame`.
    control: Vec<(Control, Vec<u8>)>,
    /// The payload of our Close, if the caller has chosen one.
    farewell: Vec<u8>,
    has_closed: bool,
}

impl Encoder {
    pub(crate) fn new(mode: Mode) -> Self {
        Self {
            mode,
            header: HeaderReader::default(),
            frame: Frame::default(),
            next: Next::Message,
            control: Vec::new(),
            farewell: Vec::new(),
            has_closed: false,
        }
    }

    /// Encodes from the front of `data`, which may begin and end anywhere, and says how much.
    pub(crate) fn encode(&mut self, data: &[u8], output: &mut Output) -> Result<usize, Reset> {
        let mut input = data;
        while !input.is_empty() && output.unwritten.end < BATCH {
            if self.frame.left == 0 {
                self.write_control(output);
                self.begin_frame(&mut input, output)?;
            }
            if self.frame.left > 0 {
                self.frame.fill(&mut input, output);
            }
        }
        Ok(data.len() - input.len())
    }

    #[inline]
    fn begin_frame(&mut self, input: &mut &[u8], output: &mut Output) -> Result<(), Reset> {
        let (kind, left) = match (&mut self.next, self.mode) {
            (_, Mode::Bytes) => (Data::Binary, input.len().min(MAX_PIECE) as u64),
            (Next::Fragments(left), _) => (Data::Continue, *left),
            (Next::Farewell(left @ 1..), _) => {
                let (part, rest) = input.split_at(input.len().min(*left));
                self.farewell.extend_from_slice(part);
                (*input, *left) = (rest, *left - part.len());
                return Ok(());
            }
            (Next::Farewell(0), _) => return Err(violation("the caller sent a frame after Close")),
            (Next::Message, _) => match self.header.read(input)? {
                None => return Ok(()),
                Some((header, length)) => match (header.is_final, header.opcode) {
                    (true, OpCode::Data(kind @ (Data::Text | Data::Binary))) => (kind, length),
                    (true, OpCode::Control(Control::Close)) if length <= 125 => {
                        self.next = Next::Farewell(length as usize);
                        return Ok(());
                    }
                    _ => return Err(violation("the caller sent a frame that is no message")),
                },
            },
        };
        let length = left.min(MAX_FRAGMENT as u64);
        self.frame = Frame::begin(OpCode::Data(kind), length == left, length as usize, output);
        self.next = match left - length {
            0 => Next::Message,
            left => Next::Fragments(left),
        };
        Ok(())
    }

    /// Writes the control frames that wait, unless a data frame is part of the way out.
    #[inline]
    pub(crate) fn write_control(&mut self, output: &mut Output) {
        if self.frame.left == 0 && !self.control.is_empty() {
            for (control, payload) in mem::take(&mut self.control) {
                Frame::begin(OpCode::Control(control), true, payload.len(), output)
                    .fill(&mut &payload[..], output);
            }
        }
    }

    pub(crate) fn ping(&mut self) {
        self.queue(Control::Ping, &[]);
    }

    pub(crate) fn pong(&mut self, payload: &[u8]) {
        self.queue(Control::Pong, payload);
    }

    /// Queues the answer to the peer's Close, unless ours has gone before.
    pub(crate) fn answer_close(&mut self, code: Option<u16>) {
        if !self.has_closed {
            self.farewell = code.into_iter().flat_map(u16::to_be_bytes).collect();
            self.queue_farewell();
        }
    }

    /// Queues our Close, with the caller's code or the normal one. Repeating it is harmless.
    pub(crate) fn close(&mut self) {
        if !self.has_closed && self.farewell.is_empty() {
            self.farewell = NORMAL.to_be_bytes().into();
        }
        self.queue_farewell();
    }

    /// The code of the Close that has been queued.
    pub(crate) fn close_code(&self) -> Option<u16> {
        let code = self.farewell.first_chunk().filter(|_| self.has_closed)?;
        Some(u16::from_be_bytes(*code))
    }

    fn queue_farewell(&mut self) {
        if !mem::replace(&mut self.has_closed, true) {
            self.control.push((Control::Close, self.farewell.clone()));
        }
    }

    fn queue(&mut self, control: Control, payload: &[u8]) {
        if self.has_closed {
            return;
        }
        if self.control.len() == MAX_WAITING {
            self.control.clear();
        }
        self.control.push((control, payload.into()));
    }
}
