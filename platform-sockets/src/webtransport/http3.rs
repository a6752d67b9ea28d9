//! The HTTP/3 beneath a session: the settings of both sides, and the CONNECT that lasts as long as it.

mod settings;

use std::collections::HashMap;

use platform_core::{Reset, ResetKind};
use quinn_proto::{Connection, Dir, ReadError, Side, StreamId};
use wtransport_proto::{
    bytes::BytesReader,
    frame::Frame,
    qpack::{Decoder, Encoder},
    settings::Settings,
    varint::VarInt,
};

const PATH: &str = "/.well-known/libp2p-webtransport?type=noise";
/// The most that is held of the peer's settings, or of its answer.
const MAX_HEAD: usize = 16 * 1024;

// A stream type and two frame types (RFC 9114, 6.2.1 and 7.2).
const CONTROL_STREAM: u8 = 0;
const HEADERS: u64 = 1;
const SETTINGS: u64 = 4;

/// The CONNECT is on our first stream, whose number names the session.
fn request_stream() -> StreamId {
    StreamId::new(Side::Client, Dir::Bi, 0)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    AwaitingSettings,
    AwaitingAnswer,
    Established,
}

pub(super) struct Http3 {
    stage: Stage,
    authority: String,
    /// The start of each stream that may have what is awaited.
    heads: HashMap<StreamId, Vec<u8>>,
}

fn protocol_error(cause: &'static str) -> Reset {
    Reset::new(ResetKind::Protocol, cause)
}

/// Takes a whole frame off `bytes`. wtransport-proto's own reader fails on a kind that it does not
/// know, which RFC 9114 says to skip.
fn next_frame<'a>(bytes: &mut &'a [u8]) -> Option<(u64, &'a [u8])> {
    let kind = bytes.get_varint()?.into_inner();
    let length = usize::try_from(bytes.get_varint()?.into_inner()).ok()?;
    Some((kind, bytes.split_off(..length)?))
}

/// The status in a QPACK block. That field comes first, so only the block's start is decoded.
///
/// wtransport-proto 0.7's decoder overflows on an integer of ten bytes. So the block is also cut short
/// within any run of nine bytes that have the continuation bit.
fn status(block: &[u8]) -> Option<u16> {
    let is_endless = |bytes: &[u8]| bytes.iter().all(|byte| *byte >= 0x80);
    let end = block
        .windows(9)
        .position(is_endless)
        .map_or(block.len(), |start| start + 8);
    (1..=end.min(24)).find_map(|length| {
        Decoder::decode(&block[..length])
            .ok()?
            .get(":status")?
            .parse()
            .ok()
    })
}

/// Opens a stream with `bytes` and `frame` on it.
fn open(
    quic: &mut Connection,
    direction: Dir,
    mut bytes: Vec<u8>,
    frame: &Frame<'_>,
) -> Result<(), Reset> {
    // A vector never runs out of room.
    let _ = frame.write(&mut bytes);
    let stream = quic.streams().open(direction);
    match stream.map(|id| quic.send_stream(id).write(&bytes)) {
        Some(Ok(written)) if written == bytes.len() => Ok(()),
        _ => Err(protocol_error(
            "the peer leaves no room for an HTTP/3 request",
        )),
    }
}

impl Http3 {
    pub(super) fn new(authority: String) -> Self {
        Self {
            stage: Stage::AwaitingSettings,
            authority,
            heads: HashMap::new(),
        }
    }

    pub(super) fn is_established(&self) -> bool {
        self.stage == Stage::Established
    }

    /// Whether the stream is HTTP/3's own, and no substream.
    pub(super) fn owns(id: StreamId) -> bool {
        id.dir() == Dir::Uni || id == request_stream()
    }

    /// Opens our control stream, with our settings.
    pub(super) fn on_connected(quic: &mut Connection) -> Result<(), Reset> {
        let settings = Settings::builder()
            .enable_connect_protocol()
            .enable_h3_datagrams()
            .enable_webtransport()
            .webtransport_max_sessions(VarInt::from_u32(1))
            .build();
        open(
            quic,
            Dir::Uni,
            vec![CONTROL_STREAM],
            &settings.generate_frame(),
        )
    }

    /// Reads one of its own streams. What is not awaited is discarded.
    pub(super) fn read(&mut self, id: StreamId, quic: &mut Connection) -> Result<(), Reset> {
        let is_request = id == request_stream();
        let awaited = if is_request {
            Stage::AwaitingAnswer
        } else {
            Stage::AwaitingSettings
        };
        let mut head = self.heads.remove(&id).unwrap_or_default();
        let has_ended = drain(id, quic, |bytes| {
            if self.stage == awaited && head.len() <= MAX_HEAD {
                head.extend_from_slice(bytes);
            }
        });
        match head.split_first() {
            _ if self.stage != awaited => {}
            Some(_) if is_request => self.read_answer(&head)?,
            Some((&CONTROL_STREAM, frames)) => self.read_settings(frames, quic)?,
            // Of any other stream only the type is kept, so that its rest is not taken for a type.
            _ => head.truncate(1),
        }
        if self.stage == awaited && !has_ended {
            if head.len() > MAX_HEAD {
                return Err(protocol_error(
                    "the peer's HTTP/3 settings or headers are above 16 KiB",
                ));
            }
            self.heads.insert(id, head);
        }
        if is_request && has_ended {
            let cause = if self.is_established() {
                "it closed the session"
            } else {
                "it refused the CONNECT with no answer"
            };
            return Err(Reset::new(ResetKind::Peer, cause));
        }
        Ok(())
    }

    /// Sends the CONNECT once the peer's settings show that it offers WebTransport.
    fn read_settings(&mut self, mut frames: &[u8], quic: &mut Connection) -> Result<(), Reset> {
        match next_frame(&mut frames) {
            None => return Ok(()),
            Some((SETTINGS, payload)) => settings::check(payload)?,
            Some(_) => return Err(settings::malformed()),
        }
        let headers = Encoder::encode([
            (":method", "CONNECT"),
            (":protocol", "webtransport"),
            (":scheme", "https"),
            (":authority", &self.authority),
            (":path", PATH),
            ("sec-webtransport-http3-draft02", "1"),
        ]);
        self.stage = Stage::AwaitingAnswer;
        self.heads = HashMap::new();
        open(
            quic,
            Dir::Bi,
            Vec::new(),
            &Frame::new_headers((*headers).into()),
        )
    }

    fn read_answer(&mut self, mut frames: &[u8]) -> Result<(), Reset> {
        while let Some((kind, block)) = next_frame(&mut frames) {
            if kind != HEADERS {
                continue;
            }
            match status(block) {
                // An interim answer, which the final one follows.
                Some(100..200) => {}
                Some(200..300) => {
                    self.stage = Stage::Established;
                    break;
                }
                Some(status) => {
                    let cause = format!("it refused the CONNECT with HTTP {status}");
                    return Err(Reset::new(ResetKind::Peer, cause));
                }
                None => {
                    return Err(protocol_error("the answer to the CONNECT has no status"));
                }
            }
        }
        Ok(())
    }
}

/// Shows `take` all that has arrived on a stream, and says whether the stream has ended.
fn drain(id: StreamId, quic: &mut Connection, mut take: impl FnMut(&[u8])) -> bool {
    let mut stream = quic.recv_stream(id);
    let Ok(mut chunks) = stream.read(true) else {
        return true;
    };
    let has_ended = loop {
        match chunks.next(usize::MAX) {
            Ok(Some(chunk)) => take(&chunk.bytes),
            other => break !matches!(other, Err(ReadError::Blocked)),
        }
    };
    // The session sends after every event.
    let _ = chunks.finalize();
    has_ended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_is_found_and_no_block_panics() {
        for code in [200, 404, 429] {
            let block = Encoder::encode([(":status", &*code.to_string()), ("server", "any")]);
            assert_eq!(status(&block), Some(code));
        }
        let mut random = fastrand::Rng::with_seed(1);
        for start in 0..24 {
            let mut block = [0xff; 40];
            random.fill(&mut block[..start]);
            assert_ne!(status(&block), Some(0));
        }
    }
}
