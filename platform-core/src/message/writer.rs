//! One outgoing frame, on its way into the send buffer.

use alloc::vec::Vec;

use crate::{
    Stream,
    wire::frame::{Header, MAX_HEADER},
};

pub(super) struct Writer {
    header: [u8; MAX_HEADER],
    header_size: usize,
    payload: Vec<u8>,
    /// Of the header and then the payload.
    written: usize,
}

impl Writer {
    #[inline]
    pub(super) fn new(opcode: u8, payload: Vec<u8>) -> Self {
        let (header, header_size) = Header::new(opcode, payload.len()).format();
        Self {
            header,
            header_size,
            payload,
            written: 0,
        }
    }

    #[inline]
    pub(super) fn left(&self) -> usize {
        self.header_size + self.payload.len() - self.written
    }

    /// Gives `send` as much as `stream` has room for.
    #[inline]
    pub(super) fn write<S: Stream>(
        &mut self,
        stream: &mut S,
        mut send: impl FnMut(&mut S, &[u8]) -> bool,
    ) {
        loop {
            let rest = match self.written.checked_sub(self.header_size) {
                None => &self.header[self.written..self.header_size],
                Some(written) => &self.payload[written..],
            };
            let part = &rest[..rest.len().min(stream.writable_bytes())];
            if part.is_empty() || !send(stream, part) {
                return;
            }
            self.written += part.len();
        }
    }
}
