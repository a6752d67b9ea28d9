//! What a peer sends, however it is cut, gives what tungstenite reads in it.

use arbitrary::{Arbitrary, Unstructured};
use async_tungstenite::tungstenite::protocol::frame::{FrameHeader, coding::OpCode};
use futures::executor::block_on;
use platform_core::{Limits, Message, Mode, ReadError, ResetKind};
use platform_proto::websocket::{Close, Decoder, Role};

use super::{
    ROLES, cut,
    link::Link,
    reference::{self, End},
    tape, text,
};
use crate::Length;

#[derive(Arbitrary, Debug)]
struct Session {
    limit: Option<Length>,
    read_buffer: u8,
    /// In turn, its bits say whether a message is lent or given.
    lent: u8,
    mask: [u8; 4],
    cuts: [Length; 3],
    /// So many bytes are missing at the end.
    missing: Option<Length>,
    parts: Vec<Part>,
}

/// Most are valid, since chance seldom makes a valid frame.
#[derive(Arbitrary, Debug)]
enum Part {
    Binary(Length, Option<[Length; 2]>),
    /// Its fragments may part inside a character.
    Text(Length, Option<[Length; 2]>),
    /// A message with a ping between its fragments.
    Interrupted(Length, u8),
    Ping(u8),
    Pong(u8),
    Rare(Rare),
}

#[derive(Arbitrary, Debug)]
enum Rare {
    Close { near_valid: u8, reason: u8 },
    AnyClose(Vec<u8>),
    AnyText(Vec<u8>),
    AnyFrame { first: u8, payload: Length },
    Bytes(Vec<u8>),
}

/// The peer's bytes so far, and its mask if it is a client.
struct Peer {
    bytes: Vec<u8>,
    mask: Option<[u8; 4]>,
}

fn frame(peer: &mut Peer, first: u8, payload: &[u8]) {
    let header = FrameHeader {
        is_final: first & 0x80 != 0,
        rsv1: first & 0x70 == 0x70,
        opcode: OpCode::from(first & 15),
        mask: peer.mask,
        ..FrameHeader::default()
    };
    header
        .format(payload.len() as u64, &mut peer.bytes)
        .unwrap();
    let start = peer.bytes.len();
    peer.bytes.extend(payload);
    if let Some(mask) = peer.mask {
        for (byte, key) in peer.bytes[start..].iter_mut().zip(mask.iter().cycle()) {
            *byte ^= key;
        }
    }
}

fn message(peer: &mut Peer, mut opcode: u8, mut payload: &[u8], cuts: Option<[Length; 2]>) {
    for length in cuts.into_iter().flatten() {
        let fragment = payload.split_off(..length.get()).unwrap_or_default();
        frame(peer, std::mem::take(&mut opcode), fragment);
    }
    frame(peer, 0x80 | opcode, payload);
}

impl Part {
    fn write(&self, peer: &mut Peer) {
        let control = |size: u8| Length::Small(size % 127).of_pattern(size.into());
        match *self {
            Self::Binary(length, cuts) => message(peer, 2, length.of_pattern(0), cuts),
            Self::Text(length, cuts) => message(peer, 1, text(length.get()).as_bytes(), cuts),
            Self::Interrupted(length, ping) => {
                let text = text(length.get());
                let (first, second) = text.as_bytes().split_at(text.len() / 2);
                frame(peer, 0x01, first);
                frame(peer, 0x89, control(ping));
                frame(peer, 0x80, second);
            }
            Self::Ping(size) => frame(peer, 0x89, control(size)),
            Self::Pong(size) => frame(peer, 0x8a, control(size)),
            Self::Rare(Rare::Close { near_valid, reason }) => {
                let edge = [1000, 1010, 3000, 5000][usize::from(near_valid / 64)];
                let code = (edge + u16::from(near_valid % 13) - 6).to_be_bytes();
                let reason = text(usize::from(reason % 125));
                frame(peer, 0x88, &[&code, reason.as_bytes()].concat());
            }
            Self::Rare(Rare::AnyClose(ref payload)) => frame(peer, 0x88, payload),
            Self::Rare(Rare::AnyText(ref payload)) => frame(peer, 0x81, payload),
            Self::Rare(Rare::AnyFrame { first, payload }) => {
                frame(peer, first, payload.of_pattern(0));
            }
            Self::Rare(Rare::Bytes(ref raw)) => peer.bytes.extend(raw),
        }
    }
}

#[derive(Default)]
struct Decoding {
    kept: Vec<u8>,
    pings: Vec<Vec<u8>>,
    end: Option<Result<Close, ResetKind>>,
}

fn decode(pieces: &[&[u8]], role: Role, mode: Mode, limit: usize) -> Decoding {
    let (mut decoder, mut all) = (Decoder::new(role, mode, limit), Decoding::default());
    for piece in pieces {
        let mut buffer = piece.to_vec();
        let decoded = decoder.decode(&mut buffer, |ping| all.pings.push(ping.into()));
        all.kept.extend(&buffer[..decoded.kept]);
        if let Some(end) = decoded.end {
            all.end = Some(end.map_err(|reset| reset.kind()));
            break;
        }
    }
    all
}

/// The whole messages in `frames`, and whether a part of another follows them.
fn gather(frames: Vec<u8>, limits: &Limits) -> (Vec<Message>, bool) {
    let (mut socket, _sent) = tape::messages(frames, limits);
    let mut messages = Vec::new();
    loop {
        match block_on(socket.receive()) {
            Ok(Some(message)) => messages.push(message),
            Ok(None) => return (messages, false),
            Err(ReadError::CutOff { .. }) => return (messages, true),
            Err(error) => panic!("the decoder passed on a bad frame: {error}"),
        }
    }
}

/// The messages that the whole wire gives, which reads a large one straight into its own memory.
fn receive(bytes: &[u8], session: &Session, role: Role, limits: &Limits) -> Vec<Message> {
    let link = Link::new(bytes, &session.cuts);
    let mut socket = link.messages(role, limits);
    let (mut messages, mut lent) = (Vec::new(), session.lent);
    loop {
        lent = lent.rotate_left(1);
        let next = match lent & 1 {
            0 => block_on(socket.receive()),
            _ => block_on(socket.receive_ref()).map(|message| message.map(Message::from)),
        };
        match next {
            Ok(Some(message)) => messages.push(message),
            Ok(None) | Err(_) => return messages,
        }
    }
}

/// Decodes a peer's bytes in both roles and modes, and compares the outcome with tungstenite's.
pub fn websocket_decoder(input: &[u8]) {
    for role in ROLES {
        check(input, role);
    }
}

/// Says how the input ended.
fn check(input: &[u8], role: Role) -> Option<Result<Close, ResetKind>> {
    let session = Session::arbitrary_take_rest(Unstructured::new(input)).ok()?;
    let limit = session.limit.map_or(1 << 18, |limit| limit.get().max(1));
    let mut peer = Peer {
        bytes: Vec::new(),
        mask: (role == Role::Server).then_some(session.mask),
    };
    session.parts.iter().for_each(|part| part.write(&mut peer));
    let mut bytes = peer.bytes;
    let missing = session.missing.map_or(0, Length::get);
    bytes.truncate(bytes.len().checked_sub(missing).unwrap_or(bytes.len()));

    let pieces = cut(&bytes, &session.cuts);
    let [payloads, frames] =
        [Mode::Bytes, Mode::Messages].map(|mode| decode(&pieces, role, mode, limit));
    assert_eq!(payloads.end, frames.end);

    // A tiny buffer would make a long input slow.
    let read_buffer = usize::from(session.read_buffer) + 1 + frames.kept.len() / 256;
    let limits = Limits::default().with_websocket_message(limit).unwrap();
    let limits = limits.with_read_buffer(read_buffer).unwrap();
    let received = receive(&bytes, &session, role, &limits);

    let mut expected = reference::read(&bytes, role, limit);
    if let (Some(Err(_)), End::Open) = (&frames.end, &expected.end) {
        // We refuse a frame at its first fault, and tungstenite once it has all of it.
        bytes.resize(bytes.len() + limit + 256, 0);
        expected.end = reference::read(&bytes, role, limit).end;
    }
    let is_substitute = expected.end == reference::violation();
    match frames.end.clone() {
        None => assert_eq!(expected.end, End::Open),
        Some(Ok(close)) if close.code == Some(1014) => assert!(is_substitute),
        Some(Ok(close)) => assert_eq!(expected.end, End::Closed(close)),
        Some(Err(kind)) => assert!(expected.end == End::Refused || is_substitute, "{kind:?}"),
    }
    assert_eq!(payloads.pings, expected.pings);
    assert_eq!(frames.pings, expected.pings);

    // An overflow discards what was unread.
    let may_be_cut = frames.end == Some(Err(ResetKind::Overflow));
    assert!(
        received == expected.messages || (may_be_cut && expected.messages.starts_with(&received)),
        "the wire's messages differ"
    );

    let (messages, has_part) = gather(frames.kept, &limits);
    assert!(messages == expected.messages, "the messages differ");
    let whole: Vec<_> = messages.iter().map(Message::as_bytes).collect();
    let part = payloads.kept.strip_prefix(&whole.concat()[..]);
    let part = part.expect("the byte stream differs from the messages");
    assert!(part.len() <= if has_part { limit } else { 0 });
    frames.end
}

#[test]
fn any_cut_of_any_frames_reads_as_in_tungstenite() {
    for role in ROLES {
        let mut ends = std::collections::BTreeSet::new();
        crate::tests::on_random_input(3000, |input| {
            let end = check(input, role).map(|end| end.map(|close| close.code == Some(1014)));
            ends.insert(format!("{end:?}"));
        });
        // Every kind of end was among them.
        let kinds = ["Err(Overflow)", "Err(Protocol)", "Ok(false)", "Ok(true)"];
        let mut expected = vec!["None".to_owned()];
        expected.extend(kinds.map(|kind| format!("Some({kind})")));
        assert_eq!(Vec::from_iter(ends), expected);
    }
}
