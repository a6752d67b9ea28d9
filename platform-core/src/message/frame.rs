//! The header of a frame between [`Messages`](super::Messages) and a backend: RFC 6455's, unmasked.

pub(super) const CONTINUATION: u8 = 0;
pub(super) const TEXT: u8 = 1;
pub(super) const BINARY: u8 = 2;
pub(super) const CLOSE: u8 = 8;
/// The bit of a message's last frame.
const LAST: u8 = 0x80;

pub(super) const MAX_HEADER: usize = 10;

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub(super) opcode: u8,
    pub(super) is_last: bool,
    pub(super) length: u64,
}

impl Header {
    /// The header at the front of `bytes` and its size, once all of it is there.
    #[inline]
    pub(super) fn parse(bytes: &[u8]) -> Option<(Self, usize)> {
        let (&[first, second], rest) = bytes.split_first_chunk()?;
        let (length, size) = match second {
            126 => (u16::from_be_bytes(*rest.first_chunk()?).into(), 4),
            127 => (u64::from_be_bytes(*rest.first_chunk()?), 10),
            short => (short.into(), 2),
        };
        let header = Self {
            opcode: first & !LAST,
            is_last: first & LAST != 0,
            length,
        };
        Some((header, size))
    }

    /// The header of a whole message, and how many of those bytes it takes.
    #[inline]
    pub(super) fn format(opcode: u8, length: usize) -> ([u8; MAX_HEADER], usize) {
        let mut bytes = [0; MAX_HEADER];
        let (marker, extra) = match length {
            0..126 => (length as u8, 0),
            126..=0xffff => (126, 2),
            _ => (127, 8),
        };
        bytes[..2].copy_from_slice(&[LAST | opcode, marker]);
        bytes[2..2 + extra].copy_from_slice(&(length as u64).to_be_bytes()[8 - extra..]);
        (bytes, 2 + extra)
    }
}
