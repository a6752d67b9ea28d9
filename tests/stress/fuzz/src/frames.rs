//! WebRTC frames in both directions, through a substream.

use arbitrary::{Arbitrary, Unstructured};
use platform_core::{Framing, ReadBuffer, ResetKind, SendState, Stream};
use platform_proto::webrtc::{ChannelEvent, MAX_FRAME};
use scripted_wire::Task;

use crate::{
    Length,
    channel::{CHANNEL, open},
    protobuf::{self, FIN, FIN_ACK, Frame, RESET_STREAM, Refusal, STOP_SENDING},
};

#[derive(Arbitrary, Debug)]
enum Piece<'a> {
    Raw(&'a [u8]),
    /// Any bytes behind a true length, which gets them to the decoder.
    Prefixed(&'a [u8]),
    Frame(Option<u8>, Length),
}

/// Makes bytes of `input`, cuts them into messages, and has them received, sent, and sent unframed.
pub fn frames(input: &[u8]) {
    let Ok((cuts, pieces)) =
        <([Length; 3], Vec<Piece>)>::arbitrary_take_rest(Unstructured::new(input))
    else {
        return;
    };
    let mut bytes = Vec::new();
    for piece in pieces.into_iter().take(16) {
        match piece {
            Piece::Raw(raw) => bytes.extend(raw),
            Piece::Prefixed(body) => {
                prost::encoding::encode_varint(body.len() as u64, &mut bytes);
                bytes.extend(body);
            }
            Piece::Frame(flag, length) => {
                let flag = flag.map(|flag| u64::from(flag % 5));
                let payload = length.of_pattern(bytes.len() % 1000);
                let payload = payload[..payload.len().min(17_000)].to_vec();
                bytes.extend(Frame { flag, payload }.encode());
            }
        }
    }
    let (mut rest, mut parts) = (&bytes[..], Vec::new());
    for cut in cuts.iter().cycle().take(30) {
        parts.extend(rest.split_off(..cut.get().min(rest.len())));
    }
    parts.push(rest);

    receive(&bytes, &parts);
    send(&bytes, &parts);
    send_unframed(&bytes, &parts);
}

/// What a reader must make of some bytes, however they are cut.
#[derive(Default)]
struct Expected {
    payload: Vec<u8>,
    ended: bool,
    stopped: bool,
    reset: Option<ResetKind>,
}

impl Expected {
    fn of(mut bytes: &[u8]) -> Option<Self> {
        let mut this = Self::default();
        while this.reset.is_none() {
            match Frame::decode(&mut bytes) {
                Err(Refusal::Incomplete) => break,
                Err(Refusal::Disputed) => return None,
                Ok(frame) if !this.ended || frame.payload.is_empty() => {
                    this.payload.extend(frame.payload);
                    this.ended |= frame.flag == Some(FIN);
                    this.stopped |= frame.flag == Some(STOP_SENDING);
                    this.reset = (frame.flag == Some(RESET_STREAM)).then_some(ResetKind::Peer);
                }
                Ok(_) | Err(Refusal::Invalid) => this.reset = Some(ResetKind::Protocol),
            }
        }
        Some(this)
    }
}

fn receive(bytes: &[u8], messages: &[&[u8]]) {
    let (channel, mut stream) = open(Framing::Libp2p);
    let mut read = Vec::new();
    // This shows that the peer knows FIN_ACK, so that ours is not held back.
    channel.emit(ChannelEvent::Message(CHANNEL, vec![2, 8, 3]));
    for message in messages {
        channel.emit(ChannelEvent::Message(CHANNEL, message.to_vec()));
        loop {
            Task::default().settle(&mut stream);
            let unread = stream.read_buffer().bytes();
            if unread.is_empty() {
                break;
            }
            read.extend_from_slice(unread);
            stream.consume(unread.len()).unwrap();
        }
    }
    let Some(expected) = Expected::of(bytes) else {
        return;
    };
    let status = stream.status();
    assert_eq!(status.reset.map(|reset| reset.kind()), expected.reset);
    assert!(expected.payload.starts_with(&read), "not what was sent");
    let is_whole = read.len() == expected.payload.len();
    let is_closed = stream.read_buffer() == ReadBuffer::Closed;
    assert!(!is_closed || (is_whole && expected.ended), "a false end");
    if expected.reset != Some(ResetKind::Protocol) {
        assert!(is_whole && is_closed == expected.ended, "input was lost");
    }

    let answers: Vec<_> = channel
        .take_sent()
        .iter()
        .map(|m| one_frame(m).flag)
        .collect();
    let count = |flag| answers.iter().filter(|sent| **sent == Some(flag)).count();
    let owes_reset = expected.reset == Some(ResetKind::Protocol);
    assert_eq!(count(RESET_STREAM), usize::from(owes_reset));
    if expected.reset.is_none() {
        assert_eq!(count(FIN_ACK), usize::from(expected.ended));
        assert_eq!(status.send == SendState::Stopped, expected.stopped);
    }
}

fn send(bytes: &[u8], parts: &[&[u8]]) {
    let (channel, mut stream) = open(Framing::Libp2p);
    let mut payload = Vec::new();
    let mut accepted = 0;
    for part in parts {
        stream.send(part).unwrap();
        accepted += part.len();
        Task::default().settle(&mut stream);
        for message in channel.take_sent() {
            // Rule 6: a message returns exactly its payload's credit, once it has drained.
            assert_eq!(stream.status().unflushed, accepted - payload.len());
            let frame = one_frame(&message);
            assert_eq!(frame.flag, None);
            payload.extend(frame.payload);
            channel.emit(ChannelEvent::Drained(CHANNEL, message.len()));
            Task::default().settle(&mut stream);
        }
    }
    assert!(payload == bytes, "not what was sent");
    assert_eq!(stream.status().unflushed, 0);
}

/// The caller's own frames leave one to a message, up to the first that is too large.
fn send_unframed(bytes: &[u8], parts: &[&[u8]]) {
    let (channel, mut stream) = open(Framing::Unframed);
    for part in parts {
        let _ = stream.send(part);
        Task::default().settle(&mut stream);
    }
    let mut rest = bytes;
    for message in channel.take_sent() {
        let before = rest;
        protobuf::split(&mut rest, MAX_FRAME).expect("a message that is no frame of the caller's");
        assert!(message == before[..before.len() - rest.len()]);
    }
    let reset = stream.status().reset.map(|reset| reset.kind());
    match protobuf::split(&mut rest, MAX_FRAME) {
        Ok(_) => panic!("a frame was held back"),
        Err(Refusal::Invalid) => assert_eq!(reset, Some(ResetKind::Protocol)),
        Err(_) => assert_eq!(reset, None),
    }
}

fn one_frame(mut message: &[u8]) -> Frame {
    let frame = Frame::decode(&mut message).expect("a message that is no frame");
    assert!(message.is_empty(), "a message with more than one frame");
    frame
}
