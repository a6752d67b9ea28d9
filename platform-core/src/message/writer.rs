//! One outgoing frame that the stream has yet to take all of.

use alloc::{boxed::Box, string::String, vec::Vec};
use core::{ops::Range, task::Context};

use super::{Message, MessageRef};
use crate::{
    Stream,
    wire::frame::{Header, MAX_HEADER, TEXT},
};

pub(super) struct Writer {
    header: [u8; MAX_HEADER],
    header_left: Range<usize>,
    payload: Vec<u8>,
    /// The stream has taken so much of the payload, and may have overwritten it.
    written: usize,
}

impl Writer {
    pub(super) fn new(opcode: u8, payload: Vec<u8>) -> Box<Self> {
        let (header, header_size) = Header::new(opcode, payload.len()).format();
        Box::new(Self {
            header,
            header_left: 0..header_size,
            payload,
            written: 0,
        })
    }

    pub(super) fn of(message: Message) -> Box<Self> {
        Self::new(MessageRef::from(&message).opcode(), message.into_bytes())
    }

    /// A copy of what is left of `message`, once the stream has `taken` so much of its frame.
    pub(super) fn of_rest(message: MessageRef<'_>, taken: usize) -> Option<Box<Self>> {
        let payload = message.as_bytes();
        let (header, header_size) = Header::new(message.opcode(), payload.len()).format();
        let of_header = taken.min(header_size);
        (taken < header_size + payload.len()).then(|| {
            Box::new(Self {
                header,
                header_left: of_header..header_size,
                payload: payload[taken - of_header..].into(),
                written: 0,
            })
        })
    }

    pub(super) fn has_begun(&self) -> bool {
        self.header_left.start > 0
    }

    /// Undoes [`of`](Self::of), unless it [has begun](Self::has_begun).
    pub(super) fn into_message(self) -> Message {
        if Header::parse(&self.header).is_some_and(|(header, _)| header.opcode == TEXT) {
            Message::Text(String::from_utf8_lossy(&self.payload).into_owned())
        } else {
            Message::Binary(self.payload)
        }
    }

    pub(super) fn left(&self) -> usize {
        self.header_left.len() + self.payload.len() - self.written
    }

    /// What is left of the header, and of the payload.
    pub(super) fn rest(&self) -> [&[u8]; 2] {
        [
            &self.header[self.header_left.clone()],
            &self.payload[self.written..],
        ]
    }

    /// Gives `stream` as much as it takes. Its status shows a failure.
    pub(super) fn write(&mut self, stream: &mut impl Stream, cx: &mut Context<'_>) {
        while self.left() > 0 && stream.writable_bytes() > 0 {
            let header = &self.header[self.header_left.clone()];
            let payload = &mut self.payload[self.written..];
            let Ok(taken @ 1..) = stream.send_in_place(cx, header, payload) else {
                return;
            };
            let of_header = taken.min(header.len());
            self.header_left.start += of_header;
            self.written += taken - of_header;
        }
    }
}
