//! An unmasked frame's header, which may arrive in pieces.

use std::io::Cursor;

use async_tungstenite::tungstenite::{Error, protocol::frame::FrameHeader};
use platform_core::{Reset, ResetKind};

const MAX_SIZE: usize = 10;
/// In the second byte.
const MASKED: u8 = 0x80;

pub(super) fn violation(what: impl std::fmt::Display) -> Reset {
    Reset::new(ResetKind::Protocol, format!("WebSocket: {what}"))
}

#[derive(Default)]
pub(super) struct HeaderReader {
    bytes: [u8; MAX_SIZE],
    held: u8,
}

impl HeaderReader {
    /// Takes a header from the front of `input`, and gives it with its payload's length. If it is
    /// not all there, this takes all of `input`, and keeps it.
    #[inline]
    pub(super) fn read(&mut self, input: &mut &[u8]) -> Result<Option<(FrameHeader, u64)>, Reset> {
        if self.held == 0
            && let Some((header, size)) = parse(input)?
        {
            *input = &input[size..];
            return Ok(Some(header));
        }
        let held = usize::from(self.held);
        let taken = input.len().min(MAX_SIZE - held);
        self.bytes[held..][..taken].copy_from_slice(&input[..taken]);
        let parsed = parse(&self.bytes[..held + taken])?;
        let size = parsed.as_ref().map_or(held + taken, |(_, size)| *size);
        *input = &input[size - held..];
        self.held = if parsed.is_some() { 0 } else { size as u8 };
        Ok(parsed.map(|(header, _)| header))
    }

    /// Whether the header that has begun is a control frame's.
    pub(super) fn is_control(&self) -> bool {
        self.bytes[0] & 0x08 != 0
    }
}

/// A header with its payload's length, and the bytes that it took.
type Parsed = ((FrameHeader, u64), usize);

#[inline]
fn parse(bytes: &[u8]) -> Result<Option<Parsed>, Reset> {
    // At once, since message mode passes on the start of a header, and would read this as a length.
    if bytes.get(1).is_some_and(|second| second & MASKED != 0) {
        return Err(violation("the server masked a frame"));
    }
    let mut cursor = Cursor::new(bytes);
    match FrameHeader::parse(&mut cursor) {
        Ok(header) => Ok(header.map(|header| (header, cursor.position() as usize))),
        Err(Error::Protocol(error)) => Err(violation(error)),
        Err(error) => Err(violation(error)),
    }
}
