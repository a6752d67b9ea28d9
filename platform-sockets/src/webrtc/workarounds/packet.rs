//! The little of SCTP's packets (RFC 9260) that the workarounds read and write. sctp-proto keeps
//! its own parser private.

use crc::{CRC_32_ISCSI, Crc};

const HEADER: usize = 12;
const CHUNK_HEADER: usize = 4;
/// Where the streams begin in the value of a request to reset them.
const STREAMS: usize = 16;
/// The payload protocol of the messages that open a channel (RFC 8832).
const DCEP: u32 = 50;

// The types of chunks (RFC 9260, 3.2; RFC 6525, 3.1; RFC 3758, 3.2; RFC 8260, 2.3.1).
const DATA: u8 = 0;
const INIT: u8 = 1;
const INIT_ACK: u8 = 2;
const SACK: u8 = 3;
const HEARTBEAT: u8 = 4;
const HEARTBEAT_ACK: u8 = 5;
const RE_CONFIG: u8 = 130;
const FORWARD_TSN: u8 = 192;
const I_FORWARD_TSN: u8 = 194;
/// The type of the parameter of RE-CONFIG that is a [`ResetRequest`].
const OUTGOING_RESET_REQUEST: u16 = 13;

/// A chunk, with only the fields that a workaround needs. A TSN is a DATA chunk's sequence number.
pub(crate) enum Chunk<'a> {
    /// `length` is 0 for a message that opens a channel, which is none of the caller's.
    Data {
        tsn: u32,
        stream: u16,
        length: usize,
    },
    Init {
        first_tsn: u32,
    },
    /// With the number of streams that the peer has in both directions.
    InitAck {
        streams: u16,
        first_tsn: u32,
    },
    Sack {
        cumulative_tsn: u32,
    },
    HeartbeatAck,
    ResetRequest(ResetRequest<'a>),
    /// The sender has given some chunks up (RFC 3758).
    ForwardTsn,
}

/// A request to reset the sender's side of some streams (RFC 6525).
pub(crate) struct ResetRequest<'a> {
    pub(crate) serial: u32,
    /// The last that was sent before it.
    pub(crate) last_tsn: u32,
    streams: &'a [[u8; 2]],
}

impl ResetRequest<'_> {
    pub(crate) fn streams(&self) -> impl Iterator<Item = u16> {
        self.streams.iter().copied().map(u16::from_be_bytes)
    }
}

fn u16_at(bytes: &[u8], offset: usize) -> Option<u16> {
    Some(u16::from_be_bytes(*bytes.get(offset..)?.first_chunk()?))
}

fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// Splits chunks, or a chunk's parameters, up to any that is malformed. Both have four bytes of header
/// that end with their length, and are padded to a multiple of four.
fn split(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = usize::from(u16_at(rest, 2)?);
        let item = rest.get(..length).filter(|_| length >= CHUNK_HEADER)?;
        rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        Some(item)
    })
}

fn raw_chunks(packet: &[u8]) -> impl Iterator<Item = &[u8]> {
    split(packet.get(HEADER..).unwrap_or_default())
}

/// The request in a chunk. It may follow the answer to one of ours (RFC 6525, 3.1).
fn reset_request(chunk: &[u8]) -> Option<ResetRequest<'_>> {
    let parameters = chunk
        .get(CHUNK_HEADER..)
        .filter(|_| chunk[0] == RE_CONFIG)?;
    let value = split(parameters).find(|value| u16_at(value, 0) == Some(OUTGOING_RESET_REQUEST))?;
    Some(ResetRequest {
        serial: u32_at(value, 4)?,
        last_tsn: u32_at(value, 12)?,
        streams: value.get(STREAMS..)?.as_chunks().0,
    })
}

/// These chunks, under the header of `packet`.
fn repack<'a>(packet: &[u8], chunks: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut packet = packet[..HEADER].to_vec();
    for chunk in chunks {
        packet.extend_from_slice(chunk);
        packet.resize(packet.len().next_multiple_of(4), 0);
    }
    seal(&mut packet);
    packet
}

/// Each request in `packet`, and a packet that holds its chunk alone.
pub(crate) fn reset_requests(packet: &[u8]) -> impl Iterator<Item = (ResetRequest<'_>, Vec<u8>)> {
    raw_chunks(packet).filter_map(|chunk| Some((reset_request(chunk)?, repack(packet, [chunk]))))
}

/// `packet` less its requests, unless it has nothing else.
pub(crate) fn without_reset_requests(packet: &[u8]) -> Option<Vec<u8>> {
    let mut others = raw_chunks(packet)
        .filter(|chunk| reset_request(chunk).is_none())
        .peekable();
    others.peek()?;
    Some(repack(packet, others))
}

/// The chunks of the kinds above, up to any that is malformed.
pub(crate) fn chunks(packet: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    raw_chunks(packet).filter_map(|chunk| {
        let (kind, value) = (chunk[0], &chunk[CHUNK_HEADER..]);
        Some(match kind {
            DATA => Chunk::Data {
                tsn: u32_at(value, 0)?,
                stream: u16_at(value, 4)?,
                length: match u32_at(value, 8)? {
                    DCEP => 0,
                    _ => value.len() - 12,
                },
            },
            INIT => Chunk::Init {
                first_tsn: u32_at(value, 12)?,
            },
            INIT_ACK => Chunk::InitAck {
                streams: u16_at(value, 8)?.min(u16_at(value, 10)?),
                first_tsn: u32_at(value, 12)?,
            },
            SACK => Chunk::Sack {
                cumulative_tsn: u32_at(value, 0)?,
            },
            HEARTBEAT_ACK => Chunk::HeartbeatAck,
            RE_CONFIG => Chunk::ResetRequest(reset_request(chunk)?),
            FORWARD_TSN | I_FORWARD_TSN => Chunk::ForwardTsn,
            _ => return None,
        })
    })
}

/// Whether it would begin an association.
pub(crate) fn is_init(packet: &[u8]) -> bool {
    packet.get(HEADER) == Some(&INIT)
}

/// A HEARTBEAT, under the ports and the tag that `header` has from another packet of ours.
pub(crate) fn heartbeat(header: [u8; 8]) -> [u8; 24] {
    let mut packet = [0; 24];
    packet[..8].copy_from_slice(&header);
    // A chunk of 12 bytes. Its one parameter, of type 1 and 8 bytes, is for the peer to echo.
    packet[HEADER..20].copy_from_slice(&[HEARTBEAT, 0, 0, 12, 0, 1, 0, 8]);
    seal(&mut packet);
    packet
}

/// Our packet that holds one [`ResetRequest`], with these streams in place of its own.
pub(crate) fn with_streams(packet: &[u8], streams: &[u16]) -> Vec<u8> {
    let mut packet = packet.to_vec();
    let (places, _) = packet[HEADER + CHUNK_HEADER + STREAMS..].as_chunks_mut();
    for (place, stream) in places.iter_mut().zip(streams) {
        *place = stream.to_be_bytes();
    }
    seal(&mut packet);
    packet
}

/// Writes the checksum.
pub(crate) fn seal(packet: &mut [u8]) {
    static CHECKSUM: Crc<u32> = Crc::<u32>::new(&CRC_32_ISCSI);
    packet[8..HEADER].fill(0);
    let checksum = CHECKSUM.checksum(packet);
    packet[8..HEADER].copy_from_slice(&checksum.to_le_bytes());
}

/// Whether `tsn` comes after `other`. The numbers wrap round.
pub(crate) fn is_after(tsn: u32, other: u32) -> bool {
    tsn.wrapping_sub(other).cast_signed() > 0
}
