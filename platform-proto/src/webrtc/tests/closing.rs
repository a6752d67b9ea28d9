//! The ways in which one substream ends.

use alloc::vec;
use core::time::Duration;

use platform_core::{Connection, Framing, Limits, ReadBuffer, ResetKind, SendState, Stream};

use super::rig::*;
use crate::webrtc::{
    ChannelEvent,
    channel::{FIN_ACK_TIMEOUT, LINGER},
    frame::{Flag::*, encode},
};

const MOMENT: Duration = Duration::from_millis(1);

#[test]
fn the_channel_closes_only_after_fin_and_fin_ack_in_either_order() {
    for order in [[Fin, FinAck], [FinAck, Fin]] {
        let (peer, _connection, mut stream) = Peer::connect();
        stream.send(b"ask").unwrap();
        stream.close_send();
        settle(&mut stream);
        assert_eq!(peer.calls(), [data(FIRST, b"ask"), flag(FIRST, Fin)]);
        peer.say(FIRST, b"reply");
        peer.signal(FIRST, order[0]);
        assert_eq!(read(&mut stream), b"reply");
        assert!(!stream.status().finished);
        peer.signal(FIRST, order[1]);
        settle(&mut stream);
        assert!(stream.status().finished);
        drop(stream);
        assert_eq!(peer.calls(), [flag(FIRST, FinAck), Call::Close(FIRST)]);
    }
}

#[test]
fn the_wait_for_fin_ack_starts_when_fin_has_drained_and_ends_by_its_deadline() {
    let (peer, _connection, mut stream) = Peer::connect();
    // An acknowledgement of nothing must not count.
    peer.signal(FIRST, FinAck);
    peer.signal(FIRST, Fin);
    settle(&mut stream);
    peer.script().holds_messages = true;
    stream.close_send();
    settle(&mut stream);
    peer.pass(FIN_ACK_TIMEOUT * 2);
    peer.emit(ChannelEvent::Drained(FIRST, 3));
    settle(&mut stream);
    peer.pass(FIN_ACK_TIMEOUT - MOMENT);
    let task = settle(&mut stream);
    assert!(!stream.status().finished);
    peer.pass(MOMENT);
    assert!(task.was_woken());
    settle(&mut stream);
    assert!(stream.status().finished);
    assert_eq!(peer.script().timers, 0);
}

#[test]
fn a_short_time_out_shortens_the_wait_for_fin_ack() {
    let timeout = FIN_ACK_TIMEOUT / 5;
    let limits = Limits::default().with_connect_timeout(timeout).unwrap();
    let (peer, _connection, stream) = Peer::connect_with(limits, Framing::Libp2p);
    let mut stream = peer.let_linger(stream);
    peer.signal(FIRST, Fin);
    stream.begin_close();
    settle(&mut stream);
    peer.pass(timeout / 2);
    settle(&mut stream);
    assert!(stream.status().finished);
}

#[test]
fn bytes_come_before_their_frames_flag_and_fin_is_acknowledged_once() {
    let (peer, _connection, mut stream) = Peer::connect();
    peer.emit(ChannelEvent::Message(
        FIRST,
        vec![5, 8, 0, 0x12, 1, b'x', 2, 8, 0],
    ));
    assert_eq!(read(&mut stream), b"x");
    assert_eq!(stream.read_buffer(), ReadBuffer::Closed);
    assert_eq!(peer.calls(), [flag(FIRST, FinAck)]);
}

#[test]
fn a_closed_channel_is_a_clean_end_only_of_what_had_its_fin() {
    for (ours, theirs) in [(false, false), (false, true), (true, false), (true, true)] {
        let (peer, _connection, mut stream) = Peer::connect();
        if ours {
            stream.close_send();
            settle(&mut stream);
        }
        peer.say(FIRST, b"tail");
        if theirs {
            peer.signal(FIRST, Fin);
        }
        peer.emit(ChannelEvent::Closed(FIRST));
        assert_eq!(read(&mut stream), b"tail");
        assert_eq!(stream.read_buffer() == ReadBuffer::Closed, theirs);
        let reset = (!ours || !theirs).then_some(ResetKind::Peer);
        assert_eq!(reset_kind(&mut stream), reset);
    }
}

#[test]
fn stop_sending_loses_only_what_had_not_left() {
    let (peer, _connection, mut stream) = Peer::connect();
    peer.set_room(Some(0));
    stream.send(b"unsent").unwrap();
    settle(&mut stream);
    peer.signal(FIRST, StopSending);
    peer.say(FIRST, b"still coming");
    peer.signal(FIRST, Fin);
    peer.set_room(None);
    assert_eq!(read(&mut stream), b"still coming");
    let status = stream.status();
    assert_eq!(
        (status.send, status.unflushed, status.finished),
        (SendState::Stopped, 6, true)
    );
    assert_eq!(peer.calls(), [flag(FIRST, FinAck), Call::Close(FIRST)]);
}

#[test]
fn a_reset_leaves_with_no_poll_and_never_answers_the_peers() {
    let (peer, mut connection, mut stream) = Peer::connect();
    stream.reset();
    assert_eq!(peer.calls(), [flag(FIRST, ResetStream), Call::Close(FIRST)]);

    // The stream has not been polled since, so only the channel knows.
    let (id, stream) = peer.accept(&mut connection);
    peer.signal(id, ResetStream);
    drop(stream);
    assert_eq!(peer.calls(), [Call::Close(id)]);
    assert_eq!(channel_count(&connection), 0);
}

#[test]
fn a_reset_with_no_room_still_closes_at_once() {
    let (peer, _connection, mut stream) = Peer::connect();
    peer.set_room(Some(0));
    stream.send(b"cut").unwrap();
    stream.close_send();
    settle(&mut stream);
    stream.reset();
    peer.set_room(None);
    assert_eq!(peer.calls(), [Call::Close(FIRST)]);
}

#[test]
fn a_bad_frame_resets_its_substream_alone() {
    let after_fin = [&Fin.frame()[..], &encode(b"late")].concat();
    for (bad, cause) in [
        (&[0x81, 0x88, 0x10][..], "above 257 KiB"),
        (&[1, 0xff], "malformed"),
        (&after_fin, "after its FIN"),
    ] {
        let (peer, mut connection, mut stream) = Peer::connect();
        let (id, mut other) = peer.accept(&mut connection);
        peer.emit(ChannelEvent::Message(FIRST, bad.to_vec()));
        peer.say(FIRST, b"never read");
        peer.say(id, b"alive");
        assert_eq!(read(&mut other), b"alive");
        assert_eq!(peer.calls(), [flag(FIRST, ResetStream), Call::Close(FIRST)]);
        assert_eq!(read(&mut stream), b"");
        let reset = stream.status().reset.unwrap();
        assert_eq!(reset.kind(), ResetKind::Protocol);
        assert!(reset.message().contains(cause), "{reset}");
    }
}

#[test]
fn a_substream_dropped_after_its_fin_closes_in_order_through_another_handle() {
    let (peer, mut connection, mut stream) = Peer::connect();
    stream.close_send();
    settle(&mut stream);
    drop(stream);
    assert_eq!(peer.calls(), [flag(FIRST, Fin), flag(FIRST, StopSending)]);
    peer.signal(FIRST, FinAck);
    assert!(next(&mut connection).is_none());
    assert_eq!(peer.calls(), [Call::Close(FIRST)]);
    assert_eq!(channel_count(&connection), 0);
}

#[test]
fn a_dropped_substream_that_cannot_drain_is_freed_by_a_deadline() {
    let (peer, connection, mut stream) = Peer::connect();
    peer.script().holds_messages = true;
    stream.close_send();
    drop(stream);
    assert_eq!(peer.calls(), [flag(FIRST, Fin), flag(FIRST, StopSending)]);
    peer.pass(LINGER - MOMENT);
    assert_eq!(channel_count(&connection), 1);
    peer.pass(MOMENT);
    assert_eq!(channel_count(&connection), 0);
    assert_eq!(peer.calls(), [Call::Close(FIRST)]);
}

#[test]
fn a_dropped_unframed_channel_sends_what_it_accepted_and_closes_when_that_has_drained() {
    let (peer, _connection, stream) = Peer::connect_with(Limits::default(), Framing::Unframed);
    let mut stream = peer.let_linger(stream);
    peer.script().holds_messages = true;
    stream
        .send(&[&encode(b"bye")[..], &Fin.frame()].concat())
        .unwrap();
    drop(stream);
    assert_eq!(peer.run_tasks(), 1);
    assert_eq!(peer.calls(), [data(FIRST, b"bye"), flag(FIRST, Fin)]);
    peer.emit(ChannelEvent::Drained(FIRST, 9));
    assert_eq!(peer.run_tasks(), 0);
    assert_eq!(peer.calls(), [Call::Close(FIRST)]);
}

#[test]
fn an_unframed_channel_passes_flags_on_and_ends_when_either_side_closes_it() {
    for by_peer in [false, true] {
        let (peer, _connection, mut stream) =
            Peer::connect_with(Limits::default(), Framing::Unframed);
        assert!(!stream.signals_half_close());
        peer.signal(FIRST, ResetStream);
        assert_eq!(read(&mut stream), ResetStream.frame());
        if by_peer {
            peer.emit(ChannelEvent::Closed(FIRST));
        } else {
            stream.begin_close();
        }
        settle(&mut stream);
        assert!(stream.status().finished);
        assert_eq!(peer.calls() == [Call::Close(FIRST)], !by_peer);
    }
}

#[test]
fn the_handshake_channel_is_never_closed_and_so_waits_to_send_its_reset() {
    let (peer, mut connection) = Peer::dial(Limits::default(), Framing::Libp2p);
    connection.open_substream().unwrap();
    peer.emit(ChannelEvent::Opened(HANDSHAKE));
    peer.set_room(Some(0));
    next(&mut connection).unwrap().unwrap().0.reset();
    peer.set_room(None);
    peer.say(HANDSHAKE, b"ignored");
    assert_eq!(channel_count(&connection), 0);
    assert_eq!(peer.calls(), [flag(HANDSHAKE, ResetStream)]);
}
