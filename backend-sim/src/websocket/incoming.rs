//! Gathers the peer's frames into whole messages, as a browser does.

use platform_core::{Reset, ResetKind};

use super::{
    Role,
    frame::{BINARY, CLOSE, CONTINUATION, Header, PING, PONG, TEXT, violation},
};

pub(super) enum Item {
    /// An opcode and a payload.
    Message(u8, Vec<u8>),
    Ping(Vec<u8>),
    Close(Option<u16>, String),
}

pub(super) struct Incoming {
    role: Role,
    limit: usize,
    bytes: Vec<u8>,
    /// How many of `bytes` have been decoded.
    taken: usize,
    /// The opcode and the fragments of the message that has begun.
    message: Option<(u8, Vec<u8>)>,
}

impl Incoming {
    pub(super) fn new(role: Role, limit: usize) -> Self {
        Self {
            role,
            limit,
            bytes: Vec::new(),
            taken: 0,
            message: None,
        }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// The next item, if all of it has come.
    pub(super) fn next(&mut self) -> Result<Option<Item>, Reset> {
        while let Some(header) = Header::parse(&self.bytes[self.taken..]) {
            self.check(header)?;
            let start = self.taken + header.size;
            let Some(payload) = self.bytes.get(start..start + header.length as usize) else {
                break;
            };
            let mut payload = payload.to_vec();
            if let (true, mask) = (
                header.is_masked,
                &self.bytes[start.saturating_sub(4)..start],
            ) && mask != [0; 4]
            {
                let keys = mask.iter().cycle();
                payload.iter_mut().zip(keys).for_each(|(b, key)| *b ^= key);
            }
            self.taken = start + payload.len();
            if let Some(item) = self.take(header, payload)? {
                return Ok(Some(item));
            }
        }
        if self.taken > 0 {
            self.bytes = self.bytes.split_off(std::mem::take(&mut self.taken));
        }
        Ok(None)
    }

    fn check(&self, header: Header) -> Result<(), Reset> {
        if header.is_masked != (self.role == Role::Server) {
            return Err(violation("only a client masks its frames, and it must"));
        }
        let earlier = match (header.opcode, &self.message) {
            (CLOSE | PING | PONG, _) if header.is_last && header.length < 126 => return Ok(()),
            (TEXT | BINARY, None) => 0,
            (CONTINUATION, Some((_, fragments))) => fragments.len(),
            _ => return Err(violation("a frame is malformed or out of place")),
        };
        if header.length > (self.limit - earlier) as u64 {
            let cause = format!("a WebSocket message is above the limit of {}", self.limit);
            return Err(Reset::new(ResetKind::Overflow, cause));
        }
        Ok(())
    }

    fn take(&mut self, header: Header, payload: Vec<u8>) -> Result<Option<Item>, Reset> {
        match (header.opcode, &mut self.message) {
            (PONG, _) => return Ok(None),
            (PING, _) => return Ok(Some(Item::Ping(payload))),
            (CLOSE, _) => return read_close(&payload).map(Some),
            (_, Some((_, fragments))) => fragments.extend(payload),
            (opcode, none) => *none = Some((opcode, payload)),
        }
        match self.message.take_if(|_| header.is_last) {
            Some((TEXT, text)) if str::from_utf8(&text).is_err() => {
                Err(violation("text is not UTF-8"))
            }
            whole => Ok(whole.map(|(opcode, bytes)| Item::Message(opcode, bytes))),
        }
    }
}

fn read_close(payload: &[u8]) -> Result<Item, Reset> {
    if payload.is_empty() {
        return Ok(Item::Close(None, String::new()));
    }
    let parts = payload.split_first_chunk();
    match parts.map(|(code, reason)| (u16::from_be_bytes(*code), str::from_utf8(reason))) {
        Some((code @ (1000..=1003 | 1007..=1014 | 3000..=4999), Ok(reason))) => {
            Ok(Item::Close(Some(code), reason.into()))
        }
        _ => Err(violation("a Close has an invalid code or reason")),
    }
}
