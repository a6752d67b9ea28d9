//! The libp2p WebRTC frame: a varint length, then a protobuf message with an optional flag
//! (field 1) and optional bytes (field 2).

use alloc::vec::Vec;

/// The largest frame that is sent, with its length prefix, and so the largest message.
pub const MAX_FRAME: usize = 16_384;

/// The largest frame that is accepted, with its prefix: go-libp2p's limit. Not every peer keeps to
/// [`MAX_FRAME`], and litep2p's frames have 16,391 bytes.
pub(super) const MAX_INCOMING: usize = 257 * 1024 + 3;

/// The most that one frame of ours carries. With the prefix (2), the field's tag (1) and its
/// length (2) that makes 4,096 bytes. go-libp2p reads a message into a buffer of that size, and
/// resets the substream if it does not fit.
pub(super) const MAX_PAYLOAD: usize = 4096 - 5;

const FLAG_TAG: u8 = 1 << 3;
const PAYLOAD_TAG: u8 = 2 << 3 | 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flag {
    Fin = 0,
    StopSending = 1,
    ResetStream = 2,
    FinAck = 3,
}

impl Flag {
    /// The frame that carries this flag and nothing else.
    pub(super) const fn frame(self) -> [u8; 3] {
        [2, FLAG_TAG, self as u8]
    }

    fn from_number(number: u64) -> Option<Self> {
        [
            Self::Fin,
            Self::StopSending,
            Self::ResetStream,
            Self::FinAck,
        ]
        .into_iter()
        .find(|flag| *flag as u64 == number)
    }
}

/// A decoded frame. Its bytes come before its flag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Frame<'a> {
    pub(super) payload: &'a [u8],
    pub(super) flag: Option<Flag>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FrameError {
    TooLarge,
    Malformed,
}

/// The frame for some bytes, which must fit [`MAX_FRAME`].
pub(super) fn encode(payload: &[u8]) -> Vec<u8> {
    debug_assert!((1..=MAX_FRAME - 5).contains(&payload.len()));
    let length_bytes = if payload.len() < 0x80 { 1 } else { 2 };
    let mut frame = Vec::with_capacity(payload.len() + 5);
    push_length(&mut frame, 1 + length_bytes + payload.len());
    frame.push(PAYLOAD_TAG);
    push_length(&mut frame, payload.len());
    frame.extend_from_slice(payload);
    frame
}

fn push_length(frame: &mut Vec<u8>, length: usize) {
    if length < 0x80 {
        frame.push(length as u8);
    } else {
        frame.extend_from_slice(&[length as u8 | 0x80, (length >> 7) as u8]);
    }
}

/// Finds whole frames in bytes that come split or joined. It holds less than one frame.
#[derive(Debug, Default)]
pub(super) struct Splitter {
    partial: Vec<u8>,
}

impl Splitter {
    /// Takes bytes off `input` up to the end of the next frame, and shows `read` that frame with
    /// its prefix, which may have `limit` bytes. `None` means that `input` ran out first.
    pub(super) fn next<T>(
        &mut self,
        input: &mut &[u8],
        limit: usize,
        read: impl FnOnce(&[u8]) -> T,
    ) -> Result<Option<T>, FrameError> {
        if self.partial.is_empty()
            && let Some(size) = frame_size(input, limit)?
            && let Some((frame, rest)) = input.split_at_checked(size)
        {
            *input = rest;
            return Ok(Some(read(frame)));
        }
        loop {
            let missing =
                frame_size(&self.partial, limit)?.map_or(1, |size| size - self.partial.len());
            if missing == 0 {
                return Ok(Some(read(&self.take_partial())));
            }
            if input.is_empty() {
                return Ok(None);
            }
            let (taken, rest) = input.split_at(missing.min(input.len()));
            // Memory follows the bytes that have come, and not the length that is claimed.
            if self.partial.capacity() - self.partial.len() < taken.len() {
                let more = taken.len().max(self.partial.len());
                self.partial.reserve_exact(more.min(missing));
            }
            self.partial.extend_from_slice(taken);
            *input = rest;
        }
    }

    pub(super) fn held(&self) -> usize {
        self.partial.len()
    }

    /// The start of a frame whose end has not come.
    pub(super) fn take_partial(&mut self) -> Vec<u8> {
        core::mem::take(&mut self.partial)
    }
}

/// The size of the frame that `bytes` begin, with its prefix, once the prefix is whole.
fn frame_size(bytes: &[u8], limit: usize) -> Result<Option<usize>, FrameError> {
    let mut length = 0;
    for (index, byte) in bytes.iter().enumerate() {
        length |= usize::from(byte & 0x7f) << (7 * index);
        // Another byte would add at least this much.
        let more = usize::from(byte >> 7) << (7 * (index + 1));
        let size = index + 1 + length + more;
        if size > limit {
            return Err(FrameError::TooLarge);
        }
        if more == 0 {
            return Ok(Some(size));
        }
    }
    Ok(None)
}

/// Decodes a frame that a [`Splitter`] found. As in protobuf, unknown fields and unknown flags are
/// skipped, and of a repeated field the last counts.
pub(super) fn decode(mut bytes: &[u8]) -> Result<Frame<'_>, FrameError> {
    let bytes = &mut bytes;
    varint(bytes)?;
    let mut frame = Frame::default();
    while !bytes.is_empty() {
        let tag = varint(bytes)?;
        // The number of the field, and its wire type.
        match (tag >> 3, tag & 7) {
            (1, 0) => frame.flag = Flag::from_number(varint(bytes)?).or(frame.flag),
            (2, 2) => frame.payload = delimited(bytes)?,
            (3.., 0) => _ = varint(bytes)?,
            (3.., 1) => _ = take(bytes, 8)?,
            (3.., 2) => _ = delimited(bytes)?,
            (3.., 5) => _ = take(bytes, 4)?,
            _ => return Err(FrameError::Malformed),
        }
    }
    Ok(frame)
}

fn varint(bytes: &mut &[u8]) -> Result<u64, FrameError> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = take(bytes, 1)?[0];
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(FrameError::Malformed)
}

fn delimited<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8], FrameError> {
    let length = usize::try_from(varint(bytes)?).map_err(|_| FrameError::Malformed)?;
    take(bytes, length)
}

fn take<'a>(bytes: &mut &'a [u8], length: usize) -> Result<&'a [u8], FrameError> {
    bytes.split_off(..length).ok_or(FrameError::Malformed)
}
