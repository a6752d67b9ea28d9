//! A substream that is dropped as its connection's last handle (rules 14 and 17).

use platform_core::{Framing, Limits, Stream};

use super::rig::*;
use crate::webrtc::{
    ChannelEvent,
    channel::FIN_ACK_TIMEOUT,
    frame::{Flag::*, encode},
};

fn last_handle(framing: Framing) -> (Peer, Substream) {
    let (peer, _connection, stream) = Peer::connect_with(Limits::default(), framing);
    let stream = peer.let_linger(stream);
    (peer, stream)
}

#[test]
fn it_delivers_its_bytes_and_its_end_before_the_connection_closes() {
    let (peer, mut stream) = last_handle(Framing::Libp2p);
    peer.set_room(Some(0));
    stream.send(b"last words").unwrap();
    drop(stream);
    assert_eq!((peer.run_tasks(), peer.calls()), (1, [].into()));

    peer.set_room(None);
    peer.say(FIRST, b"discarded");
    assert_eq!(peer.run_tasks(), 1);
    assert_eq!(peer.calls(), [data(FIRST, b"last words"), flag(FIRST, Fin)]);

    peer.signal(FIRST, FinAck);
    peer.signal(FIRST, Fin);
    assert_eq!(peer.run_tasks(), 0);
    let last = [flag(FIRST, FinAck), Call::Close(FIRST), Call::Drop];
    assert_eq!(peer.calls(), last);
    assert_eq!(peer.script().timers, 0);
}

#[test]
fn it_lingers_for_its_end_alone() {
    let (peer, stream) = last_handle(Framing::Libp2p);
    peer.script().in_flight = Some(Fin.frame().len());
    drop(stream);
    assert_eq!(peer.run_tasks(), 1);
    assert_eq!(peer.calls(), [flag(FIRST, Fin)]);
    peer.pass(Limits::default().connect_timeout());
    assert_eq!(peer.run_tasks(), 0);
    assert_eq!(peer.calls(), [flag(FIRST, StopSending), Call::Drop]);
}

#[test]
fn with_no_fin_ack_the_connection_outlives_the_bytes_in_flight() {
    for framing in [Framing::Libp2p, Framing::Unframed] {
        let (peer, mut stream) = last_handle(framing);
        peer.script().in_flight = Some(6);
        peer.signal(FIRST, Fin);
        stream.send(&encode(b"bye")).unwrap();
        drop(stream);
        peer.run_tasks();
        peer.pass(FIN_ACK_TIMEOUT);
        assert_eq!(peer.run_tasks(), 1);
        assert!(!peer.calls().contains(&Call::Close(FIRST)));

        peer.script().in_flight = Some(0);
        peer.emit(ChannelEvent::Drained(FIRST, 0));
        assert_eq!(peer.run_tasks(), 0);
        assert_eq!(peer.calls(), [Call::Close(FIRST), Call::Drop]);
    }
}

#[test]
fn it_waits_for_as_long_as_the_peer_acknowledges() {
    let timeout = Limits::default().connect_timeout();
    let (peer, mut stream) = last_handle(Framing::Libp2p);
    peer.script().in_flight = Some(10);
    stream.send(b"slowly").unwrap();
    drop(stream);
    for in_flight in (1..10).rev() {
        peer.script().in_flight = Some(in_flight);
        assert_eq!(peer.run_tasks(), 1);
        peer.pass(timeout / 2);
    }
    peer.pass(timeout / 2);
    assert_eq!(peer.run_tasks(), 0);
    assert_eq!(peer.calls().last(), Some(&Call::Drop));
}

#[test]
fn it_resets_if_it_is_given_up_with_bytes_unsent() {
    let (peer, mut stream) = last_handle(Framing::Libp2p);
    peer.set_room(Some(0));
    stream.send(b"never").unwrap();
    drop(stream);
    peer.run_tasks();
    peer.pass(Limits::default().connect_timeout());
    assert_eq!(peer.run_tasks(), 0);
    assert_eq!(peer.calls(), [Call::Close(FIRST), Call::Drop]);
}

#[test]
fn it_resets_in_the_middle_of_a_send() {
    let (peer, mut stream) = last_handle(Framing::Libp2p);
    stream.set_mid_send(true);
    drop(stream);
    let last = [flag(FIRST, ResetStream), Call::Close(FIRST), Call::Drop];
    assert_eq!((peer.run_tasks(), peer.calls()), (0, last.into()));
}
