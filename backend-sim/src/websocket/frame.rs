//! The frames of RFC 6455.

use platform_core::{Reset, ResetKind};

use super::Role;

pub(super) const LAST: u8 = 0x80;
pub(super) const CONTINUATION: u8 = 0;
pub(super) const TEXT: u8 = 1;
pub(super) const BINARY: u8 = 2;
pub(super) const CLOSE: u8 = 8;
pub(super) const PING: u8 = 9;
pub(super) const PONG: u8 = 10;
const MASKED: u8 = 0x80;

pub(super) fn violation(what: &str) -> Reset {
    Reset::new(ResetKind::Protocol, format!("WebSocket: {what}"))
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    /// With the reserved bits, so that a frame which has one is of no known kind.
    pub(super) opcode: u8,
    pub(super) is_last: bool,
    pub(super) is_masked: bool,
    pub(super) length: u64,
    /// Its own size.
    pub(super) size: usize,
}

impl Header {
    /// The header at the front of `bytes`, once its length is there.
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let (first, second) = (*bytes.first()?, *bytes.get(1)?);
        let digits = match second & !MASKED {
            126 => bytes.get(2..4)?,
            127 => bytes.get(2..10)?,
            _ => &[],
        };
        let length = match digits {
            [] => (second & !MASKED).into(),
            _ => digits.iter().fold(0, |sum, &d| sum << 8 | u64::from(d)),
        };
        let is_masked = second & MASKED != 0;
        Some(Self {
            opcode: first & !LAST,
            is_last: first & LAST != 0,
            is_masked,
            length,
            size: 2 + digits.len() + if is_masked { 4 } else { 0 },
        })
    }
}

/// A frame as `role` sends it. A client's mask is all zeros, so the payload is never changed.
pub(super) fn encode(role: Role, first: u8, payload: &[u8]) -> Vec<u8> {
    let (flag, mask) = match role {
        Role::Client => (MASKED, &[0; 4][..]),
        Role::Server => (0, &[][..]),
    };
    let digits = (payload.len() as u64).to_be_bytes();
    let (marker, digits) = match payload.len() {
        short @ 0..126 => (short as u8, &[][..]),
        126..0x1_0000 => (126, &digits[6..]),
        _ => (127, &digits[..]),
    };
    [&[first, flag | marker], digits, mask, payload].concat()
}
