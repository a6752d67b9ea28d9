//! The named futures.

use std::task::Poll::{Pending, Ready};

use platform_core::{Ended, ReadError, ResetKind, SendError, Stream, StreamExt, wire::SendFailure};
use scripted_wire::{Arrival, Task, pair, reason};

#[test]
fn fill_waits_for_a_whole_frame_and_flushes_meanwhile() {
    let ((mut stream, peer), task) = (pair(8, 8), Task::default());
    peer.grant(8);
    stream.send(b"ask").unwrap();
    peer.deliver(Arrival::Owned(b"fr".to_vec()));
    assert_eq!(task.poll(stream.fill(5)), Pending);
    assert_eq!(peer.script().written, b"ask");
    peer.deliver(Arrival::Owned(b"ame+".to_vec()));
    assert_eq!(task.poll(stream.fill(5)), Ready(Ok(Some(&b"frame+"[..]))));
}

#[test]
fn fill_tells_a_clean_end_from_a_cut_off_frame() {
    let ((mut stream, peer), task) = (pair(8, 8), Task::default());
    peer.say(b"ab");
    peer.deliver(Arrival::End);
    let (wanted, available) = (3, 2);
    let cut_off = ReadError::CutOff { wanted, available };
    assert_eq!(task.poll(stream.fill(3)), Ready(Err(cut_off)));
    stream.consume(2).unwrap();
    assert_eq!(task.poll(stream.fill(3)), Ready(Ok(None)));
}

#[test]
fn fill_gives_what_came_before_a_reset_and_then_the_reset() {
    let ((mut stream, peer), task) = (pair(8, 8), Task::default());
    let reset = reason(ResetKind::Peer);
    peer.say(b"ab");
    peer.deliver(Arrival::Failure(reset.clone()));
    assert_eq!(task.poll(stream.fill(3)), Ready(Err(reset.clone().into())));
    assert_eq!(task.poll(stream.fill(2)), Ready(Ok(Some(&b"ab"[..]))));
    assert_eq!(task.poll(stream.update()), Ready(Err(Ended::Reset(reset))));
}

#[test]
fn a_wait_that_can_never_end_fails_at_once() {
    let ((mut stream, _peer), task) = (pair(8, 8), Task::default());
    let (wanted, capacity) = (9, 8);
    let too_long = ReadError::AboveCapacity { wanted, capacity };
    assert_eq!(task.poll(stream.fill(9)), Ready(Err(too_long)));
    let too_long = SendError::AboveCapacity { wanted, capacity };
    assert_eq!(task.poll(stream.writable(9)), Ready(Err(too_long)));
    stream.begin_close();
    assert_eq!(task.poll(stream.fill(1)), Ready(Err(ReadError::Discarding)));
    for wanted in [0, 1] {
        let closed = Ready(Err(SendError::Closed));
        assert_eq!(task.poll(stream.writable(wanted)), closed);
    }
}

#[test]
fn a_cancelled_send_from_keeps_its_place() {
    let ((mut stream, peer), task) = (pair(8, 4), Task::default());
    let mut data = &b"0123456789"[..];
    peer.grant(3);
    assert_eq!(task.poll(stream.send_from(&mut data)), Pending);
    assert_eq!(data, b"789");
    peer.grant(100);
    assert_eq!(task.poll(stream.send_from(&mut data)), Ready(Ok(())));
    assert_eq!(task.poll(stream.flush()), Ready(Ok(())));
    assert_eq!(peer.script().written, b"0123456789");
}

#[test]
fn flush_waits_for_what_the_wire_holds_and_for_the_end() {
    let ((mut stream, peer), task) = (pair(8, 8), Task::default());
    peer.change(|script| (script.room, script.holding) = (8, true));
    stream.send(b"abc").unwrap();
    stream.close_send();
    assert_eq!(task.poll(stream.flush()), Pending);
    peer.change(|script| script.held = 0);
    assert_eq!(task.poll(stream.flush()), Ready(Ok(())));
    assert!(peer.script().end_sent);
}

#[test]
fn a_stop_fails_flush_and_close_only_if_bytes_were_unsent() {
    for (data, expected) in [(&b""[..], Ok(())), (b"lost", Err(SendError::Stopped))] {
        let ((mut stream, peer), task) = (pair(8, 8), Task::default());
        stream.send(data).unwrap();
        peer.fail_sends(SendFailure::Stopped);
        peer.deliver(Arrival::End);
        assert_eq!(task.poll(stream.flush()), Ready(expected.clone()));
        assert_eq!(task.poll(stream.close()), Ready(expected));
    }
}

#[test]
fn close_discards_input_and_waits_for_the_peer() {
    let ((mut stream, peer), task) = (pair(2, 8), Task::default());
    peer.say(b"unwanted");
    assert_eq!(task.poll(stream.close()), Pending);
    assert!(peer.script().close_sent);
    peer.deliver(Arrival::End);
    assert_eq!(task.poll(stream.close()), Ready(Ok(())));
    assert_eq!(task.poll(stream.update()), Ready(Err(Ended::Finished)));
}

#[test]
fn the_waits_work_through_dyn_box_and_mut() {
    async fn greet(mut stream: impl Stream) {
        stream.send_from(&mut &b"hi"[..]).await.unwrap();
        stream.flush().await.unwrap();
    }
    let ((stream, peer), task) = (pair(8, 8), Task::default());
    peer.grant(8);
    let mut boxed: Box<dyn Stream> = Box::new(stream);
    assert_eq!(task.poll(greet(&mut *boxed)), Ready(()));
    assert_eq!(task.poll(greet(boxed)), Ready(()));
    assert_eq!(peer.script().written, b"hihi");
}

#[test]
fn a_vectored_send_writes_large_data_at_once_and_keeps_the_order() {
    let ((mut stream, peer), task) = (pair(8, 32), Task::default());
    let mut send = |data: &[u8]| task.with(|cx| stream.send_vectored(cx, &[data]));
    peer.grant(6);
    send(b"large, ").unwrap();
    assert_eq!(peer.script().written, b"large,");
    peer.grant(100);
    send(b"behind the rest").unwrap();
    assert_eq!(peer.script().written, b"large,");
    assert_eq!(send(b", and more!"), Ok(10));
    assert_eq!(task.poll(stream.flush()), Ready(Ok(())));
    assert_eq!(peer.script().written, b"large, behind the rest, and more");

    task.with(|cx| stream.send_vectored(cx, &[b"!"])).unwrap();
    assert_eq!(peer.script().written.len(), 32, "small data is gathered");
}

#[test]
fn a_vectored_send_that_fails_shows_in_the_next_wait() {
    let reset = reason(ResetKind::Protocol);
    for (failure, error) in [
        (SendFailure::Stopped, SendError::Stopped),
        (reset.clone().into(), reset.into()),
    ] {
        let ((mut stream, peer), task) = (pair(8, 8), Task::default());
        peer.fail_sends(failure);
        task.with(|cx| stream.send_vectored(cx, &[b"lost"]))
            .unwrap();
        assert_eq!(task.poll(stream.flush()), Ready(Err(error)));
        assert_eq!(stream.status().unflushed, 4);
    }
}

#[test]
fn queued_bytes_do_not_wait_behind_a_read_backlog() {
    let ((mut stream, peer), task) = (pair(8, 8), Task::default());
    peer.grant(8);
    peer.say(b"abc");
    assert_eq!(task.poll(stream.fill(1)), Ready(Ok(Some(&b"abc"[..]))));
    stream.consume(1).unwrap();
    stream.send(b"reply").unwrap();
    assert_eq!(task.poll(stream.fill(1)), Ready(Ok(Some(&b"bc"[..]))));
    assert_eq!(peer.script().written, b"reply");
    let details = stream.details();
    assert_eq!((details.bytes_sent, details.bytes_received), (5, 3));
}
