//! The ways of other implementations.

use alloc::{vec, vec::Vec};
use core::time::Duration;

use platform_core::{Connection, Framing, Limits, ResetKind, Stream};

use super::rig::*;
use crate::webrtc::{
    ChannelEvent,
    channel::{FIN_ACK_HOLD, FIN_ACK_TIMEOUT},
    frame::Flag::*,
};

fn stranger() -> (Peer, Dialled, Substream) {
    Peer::connect_to(false, Limits::default(), Framing::Libp2p)
}

/// For a payload whose length takes three bytes.
fn large_frame(payload: usize) -> Vec<u8> {
    let varint = |n: usize| [n as u8 | 0x80, (n >> 7) as u8 | 0x80, (n >> 14) as u8];
    let head = [&varint(payload + 4)[..], &[0x12], &varint(payload)].concat();
    [head, vec![7; payload]].concat()
}

#[test]
fn the_frames_of_litep2p_and_the_largest_of_go_libp2p_are_accepted() {
    for payload in [16_384, 257 * 1024 - 4] {
        let (peer, _connection, mut stream) = Peer::connect();
        for piece in large_frame(payload).chunks(10_000) {
            peer.emit(ChannelEvent::Message(FIRST, piece.to_vec()));
        }
        assert_eq!(read(&mut stream).len(), payload);
        assert_eq!(reset_kind(&mut stream), None);
    }
}

#[test]
fn the_start_of_a_frame_counts_against_the_inbound_queue() {
    let limits = Limits::default().with_inbound_queue(50_000).unwrap();
    let (peer, _connection, mut stream) = Peer::connect_with(limits, Framing::Libp2p);
    let start = large_frame(200_000)[..60_000].to_vec();
    peer.emit(ChannelEvent::Message(FIRST, start));
    assert_eq!(reset_kind(&mut stream), Some(ResetKind::Overflow));
}

#[test]
fn a_peer_that_may_not_know_fin_ack_gets_it_after_the_reply() {
    let (peer, _connection, mut stream) = stranger();
    peer.signal(FIRST, Fin);
    settle(&mut stream);
    stream.send(b"reply").unwrap();
    stream.close_send();
    settle(&mut stream);
    let expected = [data(FIRST, b"reply"), flag(FIRST, Fin), flag(FIRST, FinAck)];
    assert_eq!(peer.calls(), expected);
}

#[test]
fn with_no_reply_it_gets_it_in_time_unless_it_has_shown_that_it_does_not_know_it() {
    let (peer, mut connection, mut stream) = stranger();
    peer.signal(FIRST, Fin);
    settle(&mut stream);
    assert_eq!(peer.calls(), []);
    peer.pass(FIN_ACK_HOLD);
    settle(&mut stream);
    assert_eq!(peer.calls(), [flag(FIRST, FinAck)]);

    stream.close_send();
    settle(&mut stream);
    peer.pass(FIN_ACK_TIMEOUT);
    settle(&mut stream);
    let (id, mut later) = peer.accept(&mut connection);
    peer.calls();
    peer.signal(id, Fin);
    settle(&mut later);
    peer.pass(Duration::from_secs(3600));
    settle(&mut later);
    assert_eq!(peer.calls(), []);
}

#[test]
fn a_handshake_channel_that_is_closed_with_no_fin_ends_cleanly() {
    for has_ended in [false, true] {
        let (peer, mut connection) = Peer::dial(Limits::default(), Framing::Libp2p);
        connection.open_substream().unwrap();
        peer.emit(ChannelEvent::Opened(HANDSHAKE));
        let (mut handshake, _) = next(&mut connection).unwrap().unwrap();
        if has_ended {
            handshake.close_send();
            settle(&mut handshake);
        }
        peer.say(HANDSHAKE, b"last");
        peer.emit(ChannelEvent::Closed(HANDSHAKE));
        assert_eq!(read(&mut handshake), b"last");
        assert!(handshake.status().finished, "{handshake:?}");
    }
}

#[test]
fn a_dial_in_version_2_with_no_answer_names_the_version() {
    use platform_core::WebRtcVersion::{V1, V2};

    for version in [V1, V2] {
        let (peer, mut connection) =
            Peer::dial_with(Duration::ZERO, |setup| setup.version = version);
        peer.pass(Duration::from_secs(20));
        let reset = next(&mut connection).unwrap().unwrap_err();
        let names_it = reset.message().contains("only version 1");
        assert_eq!(names_it, version == V2, "{reset}");
    }
}
