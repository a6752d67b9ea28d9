//! The header of a WebSocket frame (RFC 6455, 5.2).
//!
//! [`Messages`](crate::Messages) and a backend's wire exchange frames with no mask, so both need it.
//!
//! ```
//! use platform_core::wire::frame::{Header, TEXT};
//!
//! // "Hello" from a client, in RFC 6455, 5.7.
//! let frame = b"\x81\x85\x37\xfa\x21\x3d\x7f\x9f\x4d\x51\x58";
//! let header = Header { mask: Some(*b"\x37\xfa\x21\x3d"), ..Header::new(TEXT, 5) };
//! assert_eq!(Header::parse(frame), Some((header, 6)));
//!
//! let (bytes, size) = header.format();
//! assert_eq!(bytes[..size], frame[..6]);
//! ```

/// The opcode of each frame of a message but the first.
pub const CONTINUATION: u8 = 0;
/// The opcode that begins a message of UTF-8.
pub const TEXT: u8 = 1;
/// The opcode that begins a message of any bytes.
pub const BINARY: u8 = 2;
/// The opcode of a Close, whose payload is empty, or a code and a reason.
pub const CLOSE: u8 = 8;
/// The opcode of a ping.
pub const PING: u8 = 9;
/// The opcode of the answer to a ping.
pub const PONG: u8 = 10;

/// The size of the longest header, which has a length of 64 bits and a mask.
pub const MAX_HEADER: usize = 14;
/// The longest payload of a Close, a ping or a pong.
pub const MAX_CONTROL: usize = 125;
/// The bit of a header's second byte which says that the header ends in a mask.
pub const MASKED: u8 = 0x80;

/// The bit of the first byte that marks a message's last frame.
const FIN: u8 = 0x80;
/// In place of a length, these say that one of 16 or 64 bits follows.
const LENGTH_16: u8 = 126;
const LENGTH_64: u8 = 127;

/// Whether a Close may carry `code`: RFC 6455, 7.4, and the codes that IANA has registered since.
pub fn is_valid_close_code(code: u16) -> bool {
    matches!(code, 1000..=1003 | 1007..=1014 | 3000..=4999)
}

/// What comes before a frame's payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The opcode, with the three reserved bits above it. No extension is ever agreed, so a frame that
    /// sets one of them is of no known kind.
    pub opcode: u8,
    /// Whether this is the last frame of its message.
    pub is_final: bool,
    /// The key that a client has masked the payload with.
    pub mask: Option<[u8; 4]>,
    /// The payload's length, as the sender claims it.
    pub length: u64,
}

impl Header {
    /// The header of a frame that is a whole message, and has no mask.
    #[inline]
    pub fn new(opcode: u8, length: usize) -> Self {
        Self {
            opcode,
            is_final: true,
            mask: None,
            length: length as u64,
        }
    }

    /// The header at the front of `bytes` and its size, once all of it is there. It checks nothing.
    #[inline]
    pub fn parse(bytes: &[u8]) -> Option<(Self, usize)> {
        let (&[first, second], rest) = bytes.split_first_chunk()?;
        let (length, mut size) = match second & !MASKED {
            LENGTH_16 => (u16::from_be_bytes(*rest.first_chunk()?).into(), 4),
            LENGTH_64 => (u64::from_be_bytes(*rest.first_chunk()?), 10),
            short => (short.into(), 2),
        };
        let mut mask = None;
        if second & MASKED != 0 {
            mask = Some(*bytes.get(size..)?.first_chunk()?);
            size += 4;
        }
        let header = Self {
            opcode: first & !FIN,
            is_final: first & FIN != 0,
            mask,
            length,
        };
        Some((header, size))
    }

    /// The payload at the front of `rest`, if that has all of it, and this frame is a whole message of at
    /// most `limit` bytes with no mask. Text is not checked.
    #[inline]
    pub fn whole_message<'a>(&self, rest: &'a [u8], limit: usize) -> Option<&'a [u8]> {
        let is_whole = self.is_final
            && self.mask.is_none()
            && matches!(self.opcode, TEXT | BINARY)
            && self.length <= limit.min(rest.len()) as u64;
        is_whole.then(|| &rest[..self.length as usize])
    }

    /// The header in its shortest form, and how many of those bytes it takes.
    #[inline]
    pub fn format(&self) -> ([u8; MAX_HEADER], usize) {
        let mut bytes = [0; MAX_HEADER];
        let size = self.write(&mut bytes);
        (bytes, size)
    }

    /// Like [`format`](Self::format), into the front of `bytes`.
    #[inline]
    pub fn write(&self, bytes: &mut [u8; MAX_HEADER]) -> usize {
        bytes[0] = self.opcode | if self.is_final { FIN } else { 0 };
        let mut size = if self.length < LENGTH_16.into() {
            bytes[1] = self.length as u8;
            2
        } else if let Ok(length) = u16::try_from(self.length) {
            bytes[1] = LENGTH_16;
            bytes[2..4].copy_from_slice(&length.to_be_bytes());
            4
        } else {
            bytes[1] = LENGTH_64;
            bytes[2..10].copy_from_slice(&self.length.to_be_bytes());
            10
        };
        if let Some(mask) = self.mask {
            bytes[1] |= MASKED;
            bytes[size..size + 4].copy_from_slice(&mask);
            size += 4;
        }
        size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_takes_its_shortest_form_and_parses_only_when_whole() {
        let sizes = [
            (0, 2),
            (125, 2),
            (126, 4),
            (65_535, 4),
            (65_536, 10),
            (u64::MAX, 10),
        ];
        for (length, unmasked_size) in sizes {
            for (mask, mask_size) in [(None, 0), (Some([1, 2, 3, 4]), 4)] {
                let header = Header {
                    opcode: BINARY,
                    is_final: length % 2 == 0,
                    mask,
                    length,
                };
                let (bytes, size) = header.format();
                assert_eq!(size, unmasked_size + mask_size);
                assert_eq!(Header::parse(&bytes), Some((header, size)));
                assert!((0..size).all(|cut| Header::parse(&bytes[..cut]).is_none()));
            }
        }
    }
}
