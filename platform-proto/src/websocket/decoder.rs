//! Checks the peer's frames, and strips them in place.

use alloc::{boxed::Box, format, string::String};
use core::{fmt, mem};

use platform_core::{
    Mode, Reset, ResetKind,
    wire::frame::{
        BINARY, CLOSE, CONTINUATION, Header, MASKED, MAX_CONTROL, PING, PONG, TEXT,
        is_valid_close_code,
    },
};

use super::{Role, header::HeaderReader, mask::Mask, utf8::Utf8, violation};

/// The peer's Close frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Close {
    /// It is `None` if the frame was empty.
    pub code: Option<u16>,
    /// The text behind the code.
    pub reason: String,
}

/// What [`Decoder::decode`] made of a buffer.
#[derive(Debug)]
pub struct Decoded {
    /// So many bytes at the front of the buffer are for the stream.
    pub kept: usize,
    /// How the input ended after them, if it did. Nothing more may be decoded then.
    pub end: Option<Result<Close, Reset>>,
}

/// Turns the peer's frames into what a stream receives: their payloads, or in message mode the data
/// frames with no mask.
pub struct Decoder {
    role: Role,
    mode: Mode,
    limit: usize,
    header: HeaderReader,
    /// The frame whose payload is arriving.
    frame: Option<Frame>,
    /// The message that has begun.
    message: Option<Message>,
    /// The payload of a ping or a Close, so far.
    control: Box<[u8]>,
    /// Unlike the count in `message`, this is not changed by a step that fails.
    partial_character: u8,
    pongs: u8,
    fault: Option<Fault>,
}

/// What the peer did wrong, as a Close reports it (RFC 6455, 7.4.1).
#[derive(Clone, Copy)]
#[repr(u16)]
enum Fault {
    ProtocolError = 1002,
    InvalidPayload = 1007,
    MessageTooBig = 1009,
}

impl Fault {
    #[cold]
    fn of(reset: &Reset) -> Self {
        if reset.kind() == ResetKind::Overflow {
            Self::MessageTooBig
        } else if *reset == not_text() {
            Self::InvalidPayload
        } else {
            Self::ProtocolError
        }
    }
}

#[derive(Clone, Copy)]
struct Frame {
    opcode: u8,
    is_final: bool,
    mask: Option<Mask>,
    left: usize,
}

struct Message {
    /// What the limit leaves, after the frames that have begun.
    room: usize,
    /// `None` if it is binary.
    text: Option<Utf8>,
}

/// A buffer that is read from the front, while what is kept is gathered behind the reading.
struct Cursor<'a> {
    buffer: &'a mut [u8],
    read: usize,
    kept: usize,
}

impl Cursor<'_> {
    #[inline]
    fn unread(&mut self) -> &mut [u8] {
        &mut self.buffer[self.read..]
    }

    /// Reads `length` bytes and keeps them. They move only if something before them was not kept.
    #[inline]
    fn keep(&mut self, length: usize) {
        if self.kept != self.read {
            let bytes = self.read..self.read + length;
            self.buffer.copy_within(bytes, self.kept);
        }
        self.read += length;
        self.kept += length;
    }

    /// Keeps `byte` in the place of one that was read and not kept.
    fn push(&mut self, byte: u8) {
        self.buffer[self.kept] = byte;
        self.kept += 1;
    }
}

impl Decoder {
    /// A decoder for the end `role`. `limit` is the most bytes that one message may have.
    pub fn new(role: Role, mode: Mode, limit: usize) -> Self {
        Self {
            role,
            mode,
            limit,
            header: HeaderReader::default(),
            frame: None,
            message: None,
            control: Box::default(),
            partial_character: 0,
            pongs: 0,
            fault: None,
        }
    }

    /// Decodes all of `buffer`, which may begin and end anywhere, and calls `on_ping` with the payload
    /// of each ping.
    pub fn decode(&mut self, buffer: &mut [u8], mut on_ping: impl FnMut(&[u8])) -> Decoded {
        let mut cursor = Cursor {
            buffer,
            read: 0,
            kept: 0,
        };
        while cursor.read < cursor.buffer.len() {
            if self.is_between_messages() && self.keep_whole_messages(&mut cursor) {
                continue;
            }
            // Nothing of a step that fails is kept.
            let kept = cursor.kept;
            let end = match self.step(&mut cursor) {
                Ok(Some(PING)) => {
                    on_ping(&mem::take(&mut self.control));
                    continue;
                }
                Ok(Some(PONG)) => {
                    self.pongs = self.pongs.saturating_add(1);
                    continue;
                }
                Ok(Some(CLOSE)) => parse_close(&self.control),
                Ok(_) => continue,
                Err(reset) => Err(reset),
            };
            self.fault = end.as_ref().err().map(Fault::of);
            let end = Some(end);
            return Decoded { kept, end };
        }
        let kept = cursor.kept;
        Decoded { kept, end: None }
    }

    /// So many of the last bytes that were kept begin a character of text that is not yet whole, and
    /// may yet prove invalid. It is zero in message mode, where a message is shown only once it is whole.
    #[inline]
    pub(super) fn partial_character(&self) -> usize {
        match self.mode {
            Mode::Bytes => self.partial_character.into(),
            Mode::Messages => 0,
        }
    }

    /// How many pongs have come since the last call.
    #[inline]
    pub(super) fn take_pongs(&mut self) -> u8 {
        mem::take(&mut self.pongs)
    }

    /// The code to close with, if the input ended in a fault of the peer's.
    pub(super) fn fault_code(&self) -> Option<u16> {
        self.fault.map(|fault| fault as u16)
    }

    #[inline]
    fn is_between_messages(&self) -> bool {
        self.frame.is_none() && self.message.is_none() && self.header.held() == 0
    }

    /// The usual case, which needs no state: a server's valid messages, each whole and in one frame. It
    /// stops at anything else, and says whether there were any.
    fn keep_whole_messages(&self, cursor: &mut Cursor<'_>) -> bool {
        let start = cursor.read;
        while self.role == Role::Client
            && let unread = &*cursor.unread()
            && let Some((header, size)) = Header::parse(unread)
            && let Some(payload) = header.whole_message(&unread[size..], self.limit)
            && (header.opcode == BINARY || str::from_utf8(payload).is_ok())
        {
            let length = payload.len();
            match self.mode {
                Mode::Messages => cursor.keep(size + length),
                Mode::Bytes => {
                    cursor.read += size;
                    cursor.keep(length);
                }
            }
        }
        cursor.read > start
    }

    /// Reads what the cursor has of one frame, and gives the frame's opcode if that was its end.
    #[inline]
    fn step(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<u8>, Reset> {
        let mut frame = match self.frame.take() {
            Some(frame) => frame,
            None => match self.read_header(cursor)? {
                Some(header) => self.begin_frame(header)?,
                None => return Ok(None),
            },
        };
        let length = frame.left.min(cursor.unread().len());
        let payload = &mut cursor.unread()[..length];
        if let Some(mask) = &mut frame.mask {
            mask.apply(payload);
        }
        frame.left -= length;
        if is_control(frame.opcode) {
            if frame.opcode != PONG {
                self.control = [&self.control, &*payload].concat().into();
            }
            cursor.read += length;
        } else {
            self.check_data(payload, frame.is_final && frame.left == 0)?;
            cursor.keep(length);
        }
        self.frame = (frame.left > 0).then_some(frame);
        Ok((frame.left == 0).then_some(frame.opcode))
    }

    /// Reads what the cursor has of a header, and gives the header once it is whole.
    #[inline]
    fn read_header(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<Header>, Reset> {
        if self.role == Role::Client
            && let Some((header, size)) = self.header.parse_whole(cursor.unread())
            && header.mask.is_none()
        {
            if self.mode == Mode::Messages && !is_control(header.opcode) {
                cursor.keep(size);
            } else {
                cursor.read += size;
            }
            return Ok(Some(header));
        }
        self.gather_header(cursor)
    }

    /// The same for a header that is cut, or has a mask.
    fn gather_header(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<Header>, Reset> {
        let held = self.header.held();
        let (bytes, header) = self.header.gather(cursor.unread());
        cursor.read += bytes.len() - held;

        let (mask_bit, mask_size, fault) = match self.role {
            Role::Client => (0, 0, "the server masked a frame"),
            Role::Server => (MASKED, size_of::<Mask>(), "the client did not mask a frame"),
        };
        if bytes
            .get(1)
            .is_some_and(|second| second & MASKED != mask_bit)
        {
            return Err(violation(fault));
        }
        if self.mode == Mode::Messages && !is_control(bytes[0]) {
            // The header is kept as it arrives, since a later buffer may have no room for all of it.
            // Staying behind by the size of the mask leaves the mask out, and holds back the last byte
            // until the header can be checked.
            let due = bytes[..bytes.len().saturating_sub(mask_size)].iter();
            for (index, &byte) in due.enumerate().skip(held.saturating_sub(mask_size)) {
                cursor.push(if index == 1 { byte & !MASKED } else { byte });
            }
        }
        Ok(header)
    }

    #[inline]
    fn begin_frame(&mut self, header: Header) -> Result<Frame, Reset> {
        match header.opcode {
            CONTINUATION | TEXT | BINARY => self.begin_data(header)?,
            CLOSE | PING | PONG if header.is_final && header.length <= MAX_CONTROL as u64 => {}
            CLOSE | PING | PONG => {
                return Err(violation("a control frame is fragmented or too long"));
            }
            _ => return Err(violation("a frame has a reserved bit or opcode")),
        }
        Ok(Frame {
            opcode: header.opcode,
            is_final: header.is_final,
            mask: header.mask.map(Mask),
            left: header.length as usize,
        })
    }

    /// The limit is applied here, before any of the payload has come.
    #[inline]
    fn begin_data(&mut self, header: Header) -> Result<(), Reset> {
        let message = match (&mut self.message, header.opcode) {
            (Some(message), CONTINUATION) => message,
            (Some(_), _) => return Err(violation("a message begins inside another")),
            (None, CONTINUATION) => return Err(violation("a frame continues no message")),
            (none, opcode) => none.insert(Message {
                room: self.limit,
                text: (opcode == TEXT).then(Utf8::default),
            }),
        };
        if header.length > message.room as u64 {
            let cause = format!("a WebSocket message has more than {} bytes", self.limit);
            return Err(Reset::new(ResetKind::Overflow, cause));
        }
        message.room -= header.length as usize;
        Ok(())
    }

    #[inline]
    fn check_data(&mut self, payload: &[u8], ends_message: bool) -> Result<(), Reset> {
        if let Some(message) = &mut self.message
            && let Some(text) = &mut message.text
        {
            if !text.accepts(payload, ends_message) {
                return Err(not_text());
            }
            self.partial_character = text.held();
        }
        if ends_message {
            self.message = None;
        }
        Ok(())
    }
}

impl fmt::Debug for Decoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decoder")
            .field("role", &self.role)
            .field("mode", &self.mode)
            .finish_non_exhaustive()
    }
}

/// Whether an opcode, or a header's first byte, is a control frame's (RFC 6455, 5.5).
#[inline]
fn is_control(opcode: u8) -> bool {
    const CONTROL_BIT: u8 = 0x08;
    opcode & CONTROL_BIT != 0
}

fn not_text() -> Reset {
    Reset::new(ResetKind::Protocol, "WebSocket text is not UTF-8")
}

fn parse_close(payload: &[u8]) -> Result<Close, Reset> {
    let (code, reason) = match *payload {
        [] => (None, &[][..]),
        [_] => return Err(violation("a Close has half a code")),
        [high, low, ref reason @ ..] => (Some(u16::from_be_bytes([high, low])), reason),
    };
    if let Some(code) = code
        && !is_valid_close_code(code)
    {
        let fault = format_args!("a Close has the invalid code {code}");
        return Err(violation(fault));
    }
    let reason = str::from_utf8(reason).map_err(|_| not_text())?.into();
    Ok(Close { code, reason })
}
