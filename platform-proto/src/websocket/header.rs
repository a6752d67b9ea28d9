//! Gathers a frame's header, which may arrive in several parts.

use platform_core::wire::frame::{Header, MAX_HEADER};

#[derive(Default)]
pub(super) struct HeaderReader {
    bytes: [u8; MAX_HEADER],
    held: u8,
}

impl HeaderReader {
    /// How many bytes it has of a header that is not yet whole.
    #[inline]
    pub(super) fn held(&self) -> usize {
        self.held.into()
    }

    /// The usual case, which needs no copy: no header has begun, and `input` begins with a whole one.
    /// Gives that header and its size.
    #[inline]
    pub(super) fn parse_whole(&self, input: &[u8]) -> Option<(Header, usize)> {
        Header::parse(input).filter(|_| self.held == 0)
    }

    /// Takes what `input` has of the header. Gives all of the header's bytes so far, and the header
    /// once it is whole.
    pub(super) fn gather(&mut self, input: &[u8]) -> (&[u8], Option<Header>) {
        let held = self.held();
        let filled = MAX_HEADER.min(held + input.len());
        self.bytes[held..filled].copy_from_slice(&input[..filled - held]);
        if let Some((header, size)) = Header::parse(&self.bytes[..filled]) {
            self.held = 0;
            return (&self.bytes[..size], Some(header));
        }
        self.held = filled as u8;
        (&self.bytes[..filled], None)
    }

    /// Takes what `input` has of the header from its front, and gives the header once it is whole.
    #[inline]
    pub(super) fn read(&mut self, input: &mut &[u8]) -> Option<Header> {
        if let Some((header, size)) = self.parse_whole(input) {
            *input = &input[size..];
            return Some(header);
        }
        let held = self.held();
        let (bytes, header) = self.gather(input);
        *input = &input[bytes.len() - held..];
        header
    }
}
