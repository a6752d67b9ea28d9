//! A second reading of libp2p's WebRTC frames, on prost.

use prost::encoding::{self, DecodeContext, WireType};

pub(crate) const FIN: u64 = 0;
pub(crate) const STOP_SENDING: u64 = 1;
pub(crate) const RESET_STREAM: u64 = 2;
pub(crate) const FIN_ACK: u64 = 3;

#[derive(Debug, Default)]
pub(crate) struct Frame {
    pub(crate) flag: Option<u64>,
    pub(crate) payload: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// The bytes end before the frame does.
    Incomplete,
    Invalid,
    /// Protobuf's implementations differ: a group, or a number too wide for its place.
    Disputed,
}

impl Frame {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut body = Vec::new();
        if let Some(flag) = &self.flag {
            encoding::uint64::encode(1, flag, &mut body);
        }
        encoding::bytes::encode(2, &self.payload, &mut body);
        let mut frame = Vec::new();
        encoding::encode_varint(body.len() as u64, &mut frame);
        [frame, body].concat()
    }

    pub(crate) fn decode(input: &mut &[u8]) -> Result<Self, Refusal> {
        let body = &mut split(input, 257 * 1024 + 3)?;
        let mut frame = Self::default();
        while !body.is_empty() {
            if peek_varint(body)? > u64::from(u32::MAX) {
                return Err(Refusal::Disputed);
            }
            let (field, kind) = encoding::decode_key(body).map_err(|_| Refusal::Invalid)?;
            match kind {
                WireType::Varint | WireType::LengthDelimited => _ = peek_varint(body)?,
                WireType::StartGroup => return Err(Refusal::Disputed),
                _ => {}
            }
            let (mut flag, context) = (u64::MAX, DecodeContext::default());
            match field {
                1 => encoding::uint64::merge(kind, &mut flag, body, context),
                2 => encoding::bytes::merge(kind, &mut frame.payload, body, context),
                _ => encoding::skip_field(kind, field, body, context),
            }
            .map_err(|_| Refusal::Invalid)?;
            // In proto2, an unknown value of an enum leaves the field as it was.
            if flag <= FIN_ACK {
                frame.flag = Some(flag);
            }
        }
        Ok(frame)
    }
}

/// Takes one frame of up to `limit` bytes off `input`, and gives what follows its length.
pub(crate) fn split<'a>(input: &mut &'a [u8], limit: usize) -> Result<&'a [u8], Refusal> {
    let widest = encoding::encoded_len_varint(limit as u64 - 2);
    let mut prefix = &input[..input.len().min(widest)];
    let width = prefix.len();
    let length = encoding::decode_varint(&mut prefix).map_err(|_| match width == widest {
        true => Refusal::Invalid,
        false => Refusal::Incomplete,
    })?;
    let start = width - prefix.len();
    let end = start + length as usize;
    if end > limit {
        return Err(Refusal::Invalid);
    }
    let frame = input.split_off(..end).ok_or(Refusal::Incomplete)?;
    Ok(&frame[start..])
}

fn peek_varint(mut bytes: &[u8]) -> Result<u64, Refusal> {
    let has_end = bytes.iter().take(10).any(|byte| *byte < 0x80);
    encoding::decode_varint(&mut bytes).map_err(|_| match has_end {
        true => Refusal::Disputed,
        false => Refusal::Invalid,
    })
}
