//! Rules 16 to 18.

use alloc::{vec, vec::Vec};
use core::{
    task::{Context, Poll, Waker},
    time::Duration,
};

use platform_core::{
    Connection, ConnectionExt, Direction, Framing, Instant, Limits, OpenError, ReadBuffer, Reset,
    ResetKind, Stream,
};

use super::rig::*;
use crate::{
    substreams::MAX_SUBSTREAMS,
    webrtc::{ChannelEvent, ChannelId, frame::Flag::*, multiplexer::OPEN_RETRIES},
};

fn dial() -> (Peer, Dialled) {
    Peer::dial(Limits::default(), Framing::Libp2p)
}

fn failure(connection: &mut Dialled) -> Reset {
    next(connection).expect("no answer").unwrap_err()
}

#[test]
fn handles_can_be_sent_and_shared() {
    fn check<T: Send + Sync>() {}
    check::<Dialled>();
    check::<Substream>();
    check::<crate::webrtc::Driver<Transport>>();
}

#[test]
fn the_first_outbound_substream_is_the_handshakes_with_what_came_before_it_was_asked_for() {
    let (peer, mut connection) = dial();
    peer.say(HANDSHAKE, b"noise");
    connection.open_substream().unwrap();
    connection.open_substream().unwrap();
    peer.emit(ChannelEvent::Opened(ChannelId(1)));
    assert!(next(&mut connection).is_none());
    peer.emit(ChannelEvent::Opened(HANDSHAKE));
    for expected in [&b"noise"[..], b""] {
        let (mut stream, direction) = next(&mut connection).unwrap().unwrap();
        assert_eq!(
            (read(&mut stream), direction),
            (expected.to_vec(), Direction::Outbound)
        );
    }
    assert!(next(&mut connection).is_none());
}

#[test]
fn a_cancelled_open_leaves_its_substream_to_the_next() {
    let (peer, mut connection, _first) = Peer::connect();
    let cx = &mut Context::from_waker(Waker::noop());
    for _ in 0..3 {
        assert!(connection.poll_open(cx).is_pending());
    }
    peer.emit(ChannelEvent::Opened(ChannelId(1)));
    assert!(connection.poll_accept(cx).is_pending());
    let Poll::Ready(Ok(_second)) = connection.poll_open(cx) else {
        panic!("the substream was not kept");
    };
    assert_eq!(channel_count(&connection), 2);
    assert_eq!(connection.pending_opens(), 0);
}

#[test]
fn an_open_leaves_the_peers_substream_to_accept() {
    let (peer, mut connection, _first) = Peer::connect();
    let cx = &mut Context::from_waker(Waker::noop());
    peer.say(peer.offer(), b"theirs");
    assert!(connection.poll_open(cx).is_pending());
    let Poll::Ready(Ok(mut stream)) = connection.poll_accept(cx) else {
        panic!("the substream was not kept");
    };
    assert_eq!(read(&mut stream), b"theirs");
}

#[test]
fn a_channel_that_opens_twice_is_yielded_once() {
    let (peer, mut connection, _first) = Peer::connect();
    let (id, _stream) = peer.accept(&mut connection);
    for id in [FIRST, id] {
        peer.emit(ChannelEvent::Opened(id));
        peer.emit(ChannelEvent::Incoming(id));
    }
    assert!(next(&mut connection).is_none());
    assert_eq!(peer.calls(), []);
}

#[test]
fn a_channel_that_closes_before_it_opens_is_tried_again_and_at_last_yielded_reset() {
    for failures in [1, u64::from(OPEN_RETRIES) + 1] {
        let (peer, mut connection, _first) = Peer::connect();
        connection.open_substream().unwrap();
        for id in (1..=failures).map(ChannelId) {
            assert!(next(&mut connection).is_none());
            peer.emit(ChannelEvent::Closed(id));
            peer.emit(ChannelEvent::Opened(id));
        }
        peer.emit(ChannelEvent::Opened(ChannelId(2)));
        let (mut stream, _) = next(&mut connection).unwrap().unwrap();
        assert_eq!(
            reset_kind(&mut stream),
            (failures > 1).then_some(ResetKind::Peer)
        );
        assert_eq!(peer.calls(), []);
        stream.reset();
        drop(stream);
        assert_eq!(channel_count(&connection), 1);
    }
}

#[test]
fn a_failing_dial_yields_its_reason_and_no_substream() {
    let (peer, mut connection) = dial();
    connection.open_substream().unwrap();
    peer.emit(ChannelEvent::Closed(HANDSHAKE));
    assert!(next(&mut connection).is_none());
    let reason = Reset::new(ResetKind::Protocol, "wrong certificate");
    peer.emit(ChannelEvent::Failed(reason.clone()));
    assert_eq!(failure(&mut connection), reason);
    connection.reset();
    assert_eq!(connection.open_substream(), Err(OpenError::Reset(reason)));
    assert_eq!(peer.calls(), [Call::Drop]);
}

#[test]
fn a_dial_times_out_even_if_nothing_is_opened() {
    let (peer, mut connection) = dial();
    assert!(next(&mut connection).is_none());
    peer.pass(Limits::default().connect_timeout());
    assert_eq!(failure(&mut connection).kind(), ResetKind::TimedOut);
    assert_eq!(peer.script().timers, 0);
}

#[test]
fn a_slow_look_up_counts_toward_the_time_out() {
    let (limits, left) = (Limits::default(), Duration::from_secs(1));
    let delay = limits.connect_timeout() - left;
    let (peer, mut connection) = Peer::dial_after(delay, limits, Framing::Libp2p);
    assert!(next(&mut connection).is_none());
    peer.pass(left);
    assert_eq!(failure(&mut connection).kind(), ResetKind::TimedOut);
}

#[test]
fn an_unanswered_open_resets_the_connection_by_its_own_deadline() {
    let (peer, mut connection, mut stream) = Peer::connect();
    peer.pass(Duration::from_secs(60));
    connection.open_substream().unwrap();
    peer.pass(Limits::default().connect_timeout() - Duration::from_millis(1));
    assert_eq!(reset_kind(&mut stream), None);
    peer.pass(Duration::from_millis(1));
    assert_eq!(reset_kind(&mut stream), Some(ResetKind::ConnectionLost));
    assert_eq!(failure(&mut connection).kind(), ResetKind::TimedOut);
}

#[test]
fn an_open_that_was_answered_can_wait_for_its_caller() {
    let (peer, mut connection, mut stream) = Peer::connect();
    connection.open_substream().unwrap();
    peer.emit(ChannelEvent::Opened(ChannelId(1)));
    peer.pass(Duration::from_secs(3600));
    assert_eq!(reset_kind(&mut stream), None);
    assert!(next(&mut connection).unwrap().is_ok());
}

#[test]
fn a_peer_that_opens_without_end_fills_only_the_backlog() {
    let limits = Limits::default().with_inbound_substreams(3).unwrap();
    let (peer, mut connection, _first) = Peer::connect_with(limits, Framing::Libp2p);
    let driver = connection.driver();
    let offer = |_| {
        let id = peer.offer();
        peer.say(id, &[id.0 as u8]);
        driver.drive();
        id
    };
    let ids: Vec<_> = (0..10_000).map(offer).collect();
    assert!(
        peer.calls()
            .into_iter()
            .eq(ids[3..].iter().copied().map(Call::Close))
    );
    assert_eq!(channel_count(&connection), 4);
    for id in &ids[..3] {
        let (mut stream, direction) = next(&mut connection).unwrap().unwrap();
        assert_eq!(
            (read(&mut stream), direction),
            (vec![id.0 as u8], Direction::Inbound)
        );
    }
    assert!(next(&mut connection).is_none());
    peer.accept(&mut connection);
}

#[test]
fn opens_are_refused_at_the_limit() {
    let (_peer, mut connection) = dial();
    connection.shared.peek(|all| {
        (0..MAX_SUBSTREAMS).for_each(|_| all.open(Instant::from_origin(Duration::ZERO)).unwrap())
    });
    assert_eq!(connection.open_substream(), Err(OpenError::TooMany));
}

#[test]
fn the_peers_channels_are_closed_at_the_limit() {
    let (peer, mut connection) = dial();
    connection.shared.peek(|all| {
        (1..MAX_SUBSTREAMS).for_each(|_| all.open(Instant::from_origin(Duration::ZERO)).unwrap())
    });
    let (_, _last) = peer.accept(&mut connection);
    let refused = peer.offer();
    assert!(next(&mut connection).is_none());
    assert_eq!(peer.calls(), [Call::Close(refused)]);
    assert_eq!(channel_count(&connection), MAX_SUBSTREAMS);
}

#[test]
fn overflow_resets_the_substream_that_holds_the_most_with_no_poll() {
    let limits = Limits::default().with_inbound_queue(1000).unwrap();
    let (peer, mut connection, mut flooded) = Peer::connect_with(limits, Framing::Libp2p);
    let (id, mut modest) = peer.accept(&mut connection);
    // What has been read does not count.
    peer.say(id, &[0; 900]);
    assert_eq!(read(&mut modest).len(), 900);
    peer.say(FIRST, &[1; 900]);
    peer.signal(FIRST, Fin);
    peer.say(id, &[2; 100]);
    connection.driver().drive();
    assert_eq!(peer.calls(), [flag(FIRST, FinAck)]);

    peer.say(id, &[2]);
    connection.driver().drive();
    assert_eq!(peer.calls(), [flag(FIRST, ResetStream), Call::Close(FIRST)]);
    assert_eq!(read(&mut flooded), b"");
    assert!(
        matches!(flooded.read_buffer(), ReadBuffer::Reset(r) if r.kind() == ResetKind::Overflow)
    );
    assert_eq!(read(&mut modest), [2; 101]);
}

#[test]
fn a_connections_reset_spares_only_finished_substreams() {
    for local in [false, true] {
        let limits = Limits::default().with_read_buffer(1).unwrap();
        let (peer, mut connection, mut finished) = Peer::connect_with(limits, Framing::Libp2p);
        let (id, mut open) = peer.accept(&mut connection);
        finished.close_send();
        settle(&mut finished);
        peer.say(FIRST, b"whole");
        peer.signal(FIRST, Fin);
        peer.signal(FIRST, FinAck);
        peer.say(id, b"part");
        settle(&mut open);
        if local {
            connection.reset();
        } else {
            peer.emit(ChannelEvent::Failed(Reset::new(ResetKind::Io, "gone")));
        }

        assert_eq!(read(&mut finished), b"whole");
        assert!(finished.status().finished);
        let (left, kind) = if local {
            (&b""[..], ResetKind::Local)
        } else {
            (&b"part"[..], ResetKind::ConnectionLost)
        };
        assert_eq!(
            (read(&mut open), reset_kind(&mut open)),
            (left.to_vec(), Some(kind))
        );
        assert_eq!(peer.calls().last(), Some(&Call::Drop));
    }
}

#[test]
fn dropping_the_connection_closes_what_nobody_can_take_and_spares_the_rest() {
    let (peer, mut connection, mut stream) = Peer::connect();
    connection.open_substream().unwrap();
    let (opening, waiting) = (ChannelId(1), peer.offer());
    let driver = connection.driver();
    drop(connection);
    assert_eq!(
        peer.calls(),
        [flag(waiting, ResetStream), Call::Close(waiting)]
    );

    let late = peer.offer();
    peer.emit(ChannelEvent::Opened(opening));
    peer.say(FIRST, b"alive");
    assert_eq!(read(&mut stream), b"alive");
    assert_eq!(peer.calls(), [Call::Close(late), Call::Close(opening)]);

    drop(stream);
    driver.drive();
    let last = [flag(FIRST, Fin), flag(FIRST, StopSending), Call::Drop];
    assert_eq!(peer.calls(), last);
    assert_eq!(peer.script().timers, 0);
}

/// It counts the time that this thread runs, which a busy machine does not add to.
#[cfg(target_os = "linux")]
#[test]
fn substreams_that_are_opened_and_not_yet_taken_cost_time_in_proportion() {
    let run_time = || {
        // The count is brought up to date when the thread is scheduled.
        std::thread::sleep(Duration::from_millis(1));
        let fields = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap();
        fields.split(' ').next().unwrap().parse::<u64>().unwrap()
    };
    let cost = |connections: u64, each: u64| {
        let before = run_time();
        for _ in 0..connections {
            let (peer, mut connection, _first) = Peer::connect();
            for id in (1..=each).map(ChannelId) {
                connection.open_substream().unwrap();
                peer.emit(ChannelEvent::Opened(id));
                connection.driver().drive();
            }
            assert_eq!(connection.pending_opens() as u64, each);
        }
        run_time() - before
    };
    let least = |connections, each| (0..3).map(|_| cost(connections, each)).min().unwrap();
    // The same number in all. Looking at every open for each event would cost ten times as much.
    let (few, many) = (least(10, 800), least(1, 8000));
    assert!(many <= 3 * few, "{few} ns and {many} ns");
}
