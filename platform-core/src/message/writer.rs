//! One outgoing frame, on its way into the send buffer.

use alloc::{string::String, vec::Vec};

use super::Message;
use crate::{
    Stream,
    wire::frame::{BINARY, Header, MAX_HEADER, TEXT},
};

pub(super) struct Writer {
    header: [u8; MAX_HEADER],
    header_size: usize,
    opcode: u8,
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
            opcode,
            payload,
            written: 0,
        }
    }

    #[inline]
    pub(super) fn of(message: Message) -> Self {
        let opcode = match message {
            Message::Text(_) => TEXT,
            Message::Binary(_) => BINARY,
        };
        Self::new(opcode, message.into_bytes())
    }

    /// Undoes [`of`](Self::of).
    pub(super) fn into_message(self) -> Message {
        if self.opcode == TEXT {
            Message::Text(String::from_utf8_lossy(&self.payload).into_owned())
        } else {
            Message::Binary(self.payload)
        }
    }

    #[inline]
    pub(super) fn left(&self) -> usize {
        self.header_size + self.payload.len() - self.written
    }

    /// What is left of the header, and of the payload.
    #[inline]
    pub(super) fn rest(&self) -> [&[u8]; 2] {
        let of_header = self.written.min(self.header_size);
        [
            &self.header[of_header..self.header_size],
            &self.payload[self.written - of_header..],
        ]
    }

    /// Gives `send` as much as `stream` has room for.
    #[inline]
    pub(super) fn write<S: Stream>(
        &mut self,
        stream: &mut S,
        mut send: impl FnMut(&mut S, &[u8]) -> bool,
    ) {
        loop {
            let [header, payload] = self.rest();
            let rest = if header.is_empty() { payload } else { header };
            let part = &rest[..rest.len().min(stream.writable_bytes())];
            if part.is_empty() || !send(stream, part) {
                return;
            }
            self.written += part.len();
        }
    }
}
