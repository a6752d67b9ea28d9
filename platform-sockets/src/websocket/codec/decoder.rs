//! Checks the server's frames, and strips them in place.

use async_tungstenite::tungstenite::protocol::frame::{
    FrameHeader,
    coding::{CloseCode, Control, Data, OpCode},
};
use platform_core::{Reset, ResetKind};

use super::{
    Mode,
    header::{HeaderReader, violation},
    utf8::Utf8,
};

const MAX_CONTROL: u64 = 125;
/// IANA's "Bad Gateway", which tungstenite does not know.
const BAD_GATEWAY: u16 = 1014;

/// The peer's Close frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Close {
    pub(crate) code: Option<u16>,
    pub(crate) reason: String,
}

/// What [`Decoder::decode`] made of a buffer.
pub(crate) struct Decoded {
    /// So many bytes at the front of the buffer are for the stream.
    pub(crate) kept: usize,
    /// How the input ended after them, if it did. Nothing more may be decoded then.
    pub(crate) end: Option<Result<Close, Reset>>,
}

pub(crate) struct Decoder {
    mode: Mode,
    limit: usize,
    header: HeaderReader,
    /// The frame whose payload is arriving.
    frame: Option<Frame>,
    /// The message that has begun.
    message: Option<Message>,
    /// The payload of a control frame, so far.
    control: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Frame {
    /// `None` for data.
    control: Option<Control>,
    is_final: bool,
    left: usize,
}

struct Message {
    /// What the limit leaves, after the frames that have begun.
    room: usize,
    /// `None` if it is binary.
    text: Option<Utf8>,
}

/// What one step of decoding took.
enum Piece {
    /// So many bytes at its end are for the stream.
    Keep(usize),
    Ping,
    Close(Close),
}

impl Decoder {
    /// `limit` is the most that one message may have.
    pub(crate) fn new(mode: Mode, limit: usize) -> Self {
        Self {
            mode,
            limit,
            header: HeaderReader::default(),
            frame: None,
            message: None,
            control: Vec::new(),
        }
    }

    /// Decodes all of `buffer`, which may begin and end anywhere, and calls `on_ping` for each ping.
    pub(crate) fn decode(&mut self, buffer: &mut [u8], mut on_ping: impl FnMut(&[u8])) -> Decoded {
        let (mut kept, mut at) = (0, 0);
        while at < buffer.len() {
            let mut rest = &buffer[at..];
            let piece = self.step(&mut rest);
            at = buffer.len() - rest.len();
            let end = match piece {
                Ok(Piece::Keep(length)) => {
                    if at - length != kept {
                        buffer.copy_within(at - length..at, kept);
                    }
                    kept += length;
                    continue;
                }
                Ok(Piece::Ping) => {
                    on_ping(&std::mem::take(&mut self.control));
                    continue;
                }
                Ok(Piece::Close(close)) => Some(Ok(close)),
                Err(reset) => Some(Err(reset)),
            };
            return Decoded { kept, end };
        }
        Decoded { kept, end: None }
    }

    /// Takes what `input` has of one frame. Nothing of a step that fails is kept.
    #[inline]
    fn step(&mut self, input: &mut &[u8]) -> Result<Piece, Reset> {
        let offered = input.len();
        let mut frame = match self.frame.take() {
            Some(frame) => frame,
            None => match self.header.read(input)? {
                Some((header, length)) => self.begin_frame(&header, length)?,
                None if self.mode == Mode::Messages && !self.header.is_control() => {
                    return Ok(Piece::Keep(offered));
                }
                None => return Ok(Piece::Keep(0)),
            },
        };
        let (payload, rest) = input.split_at(frame.left.min(input.len()));
        *input = rest;
        frame.left -= payload.len();
        self.frame = (frame.left > 0).then_some(frame);

        if let Some(control) = frame.control {
            return self.take_control(control, payload);
        }
        let ends_message = frame.is_final && frame.left == 0;
        if let Some(Message {
            text: Some(text), ..
        }) = &mut self.message
            && !text.accepts(payload, ends_message)
        {
            return Err(not_text());
        }
        if ends_message {
            self.message = None;
        }
        Ok(Piece::Keep(match self.mode {
            Mode::Bytes => payload.len(),
            Mode::Messages => offered - input.len(),
        }))
    }

    #[inline]
    fn begin_frame(&mut self, header: &FrameHeader, length: u64) -> Result<Frame, Reset> {
        if header.rsv1 || header.rsv2 || header.rsv3 {
            return Err(violation("a frame has a reserved bit set"));
        }
        let control = match header.opcode {
            OpCode::Control(_) if !header.is_final || length > MAX_CONTROL => {
                return Err(violation("a control frame is fragmented or too long"));
            }
            OpCode::Control(control) => Some(control),
            OpCode::Data(kind) => self.begin_data(kind, length).map(|()| None)?,
        };
        Ok(Frame {
            control,
            is_final: header.is_final,
            left: length as usize,
        })
    }

    /// The limit is applied here, before any of the payload has come.
    #[inline]
    fn begin_data(&mut self, kind: Data, length: u64) -> Result<(), Reset> {
        let message = match (&mut self.message, kind) {
            (Some(message), Data::Continue) => message,
            (Some(_), _) => return Err(violation("a message begins inside another")),
            (None, Data::Continue) => return Err(violation("a frame continues no message")),
            (none, _) => none.insert(Message {
                room: self.limit,
                text: (kind == Data::Text).then(Utf8::default),
            }),
        };
        if length > message.room as u64 {
            let cause = format!("a WebSocket message has more than {} bytes", self.limit);
            return Err(Reset::new(ResetKind::Overflow, cause));
        }
        message.room -= length as usize;
        Ok(())
    }

    fn take_control(&mut self, control: Control, payload: &[u8]) -> Result<Piece, Reset> {
        if control != Control::Pong {
            self.control.extend_from_slice(payload);
        }
        Ok(match (control, self.frame) {
            (Control::Ping, None) => Piece::Ping,
            (Control::Close, None) => Piece::Close(parse_close(&self.control)?),
            _ => Piece::Keep(0),
        })
    }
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
    let is_valid = |code: &u16| CloseCode::from(*code).is_allowed() || *code == BAD_GATEWAY;
    if let Some(code) = code.filter(|code| !is_valid(code)) {
        return Err(violation(format_args!(
            "a Close has the invalid code {code}"
        )));
    }
    let reason = str::from_utf8(reason).map_err(|_| not_text())?.into();
    Ok(Close { code, reason })
}
