//! One channel fails, and its connection lives on.

use platform_core::{Framing, Limits, ReadBuffer, Reset, ResetKind, SendState, Stream};

use super::rig::*;
use crate::webrtc::{
    ChannelEvent::{Broken, Closed, Message, SendFailed},
    frame::Flag::*,
};

const FRAMINGS: [Framing; 2] = [Framing::Libp2p, Framing::Unframed];

fn cause() -> Reset {
    Reset::new(ResetKind::Io, "broken")
}

fn say(peer: &Peer, framing: Framing, bytes: &[u8]) {
    match framing {
        Framing::Libp2p => peer.say(FIRST, bytes),
        _ => peer.emit(Message(FIRST, bytes.to_vec())),
    }
}

#[test]
fn a_broken_channel_gives_its_bytes_and_then_its_cause() {
    for framing in FRAMINGS {
        let (peer, mut connection, mut stream) = Peer::connect_with(Limits::default(), framing);
        let (_, mut neighbour) = peer.accept(&mut connection);
        say(&peer, framing, b"abc");
        peer.emit(Broken(FIRST, cause()));
        assert_eq!(read(&mut stream), b"abc");
        assert!(matches!(stream.read_buffer(), ReadBuffer::Reset(reset) if *reset == cause()));
        assert_eq!(reset_kind(&mut neighbour), None);
        drop(stream);
        assert_eq!(peer.calls(), []);
    }
}

#[test]
fn after_a_failed_send_nothing_is_sent_and_input_goes_on_to_its_end() {
    for framing in FRAMINGS {
        let (peer, _connection, mut stream) = Peer::connect_with(Limits::default(), framing);
        peer.emit(SendFailed(FIRST, cause()));
        assert_eq!(reset_kind(&mut stream), Some(ResetKind::Io));
        assert_eq!(stream.status().send, SendState::Reset);
        say(&peer, framing, b"late");
        if framing == Framing::Libp2p {
            peer.signal(FIRST, Fin);
        }
        peer.emit(Closed(FIRST));
        assert_eq!(read(&mut stream), b"late");
        assert!(matches!(stream.read_buffer(), ReadBuffer::Closed));
        assert!(!stream.status().finished);
        assert_eq!(peer.calls(), []);
    }
}

#[test]
fn a_drop_after_a_failed_send_only_closes_the_channel() {
    for framing in FRAMINGS {
        let (peer, _connection, mut stream) = Peer::connect_with(Limits::default(), framing);
        peer.emit(SendFailed(FIRST, cause()));
        settle(&mut stream);
        drop(stream);
        assert_eq!(peer.calls(), [Call::Close(FIRST)]);
    }
}

#[test]
fn a_failure_after_both_ends_resets_nothing() {
    let (peer, _connection, mut stream) = Peer::connect();
    stream.close_send();
    settle(&mut stream);
    peer.signal(FIRST, FinAck);
    peer.signal(FIRST, Fin);
    peer.emit(SendFailed(FIRST, cause()));
    peer.emit(Broken(FIRST, cause()));
    settle(&mut stream);
    assert!(stream.status().finished);
}
