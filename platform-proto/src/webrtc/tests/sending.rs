//! Credit, turns and message boundaries.

use alloc::{vec, vec::Vec};

use fastrand::Rng;

use platform_core::{Framing, Limits, ResetKind, Stream};

use super::rig::*;
use crate::webrtc::{
    ChannelEvent, MAX_FRAME,
    frame::{Flag::*, MAX_PAYLOAD, encode},
};

#[test]
fn credit_is_the_payload_of_what_has_drained_and_never_more() {
    let (peer, _connection, mut stream) = Peer::connect();
    let capacity = stream.writable_bytes();
    peer.script().holds_messages = true;
    peer.emit(ChannelEvent::Drained(FIRST, usize::MAX));
    stream.send(&[7; MAX_PAYLOAD + 10]).unwrap();
    settle(&mut stream);
    for (drained, unflushed) in [(4095, MAX_PAYLOAD + 10), (1, 10), (usize::MAX, 0)] {
        peer.emit(ChannelEvent::Drained(FIRST, drained));
        settle(&mut stream);
        assert_eq!(stream.writable_bytes(), capacity - unflushed);
    }
}

#[test]
fn tiny_sends_do_not_multiply_what_the_transport_holds() {
    let limits = Limits::default().with_send_buffer(400).unwrap();
    let (peer, _connection, mut stream) = Peer::connect_with(limits, Framing::Libp2p);
    peer.script().holds_messages = true;
    while stream.send(b"x").is_ok() {
        settle(&mut stream);
    }
    assert_eq!(peer.calls(), vec![data(FIRST, b"x"); 100]);
}

#[test]
fn substreams_take_turns_and_flags_go_first() {
    let (peer, mut connection, first) = Peer::connect();
    let (id, second) = peer.accept(&mut connection);
    let mut streams = [first, second];
    peer.set_room(Some(0));
    for stream in &mut streams {
        stream.send(&[7; 2 * MAX_PAYLOAD]).unwrap();
        settle(stream);
    }
    peer.signal(id, Fin);
    for _ in 0..5 {
        peer.set_room(Some(1));
        streams.iter_mut().for_each(|stream| drop(settle(stream)));
    }
    let [one, other] = [FIRST, id].map(|id| data(id, &[7; MAX_PAYLOAD]));
    assert!(peer.calls() == [flag(id, FinAck), one.clone(), other.clone(), one, other]);
}

#[test]
fn each_unframed_frame_leaves_in_one_message_however_it_was_sent() {
    for seed in 0..50 {
        let rng = &mut Rng::with_seed(seed);
        // Some of these buffers are smaller than a frame.
        let limits = Limits::default()
            .with_send_buffer(rng.usize(500..40_000))
            .unwrap();
        let (peer, _connection, mut stream) = Peer::connect_with(limits, Framing::Unframed);
        let sizes = [1, 125, 126, 127, 128, 5000, MAX_FRAME - 5];
        let frames: Vec<_> = (0..10)
            .map(|n| encode(&vec![n; rng.choice(sizes).unwrap()]))
            .collect();
        let mut rest = &frames.concat()[..];
        while !rest.is_empty() {
            let most = rng.choice([1, 3, 20_000]).unwrap().min(rest.len());
            let piece = rest.split_off(..rng.usize(1..=most).min(stream.writable_bytes()));
            stream.send(piece.unwrap()).unwrap();
            settle(&mut stream);
            assert_eq!(stream.status().unflushed, 0, "seed {seed}");
        }
        let expected: Vec<_> = frames.into_iter().map(|f| Call::Send(FIRST, f)).collect();
        assert!(peer.calls() == expected, "seed {seed}");
    }
}

#[test]
fn an_oversized_frame_from_the_caller_is_an_error_and_is_not_sent() {
    let (peer, _connection, mut stream) = Peer::connect_with(Limits::default(), Framing::Unframed);
    stream.send(&[0xff, 0x7f, 0]).unwrap();
    assert_eq!(reset_kind(&mut stream), Some(ResetKind::Protocol));
    assert_eq!(peer.calls(), [Call::Close(FIRST)]);
}
