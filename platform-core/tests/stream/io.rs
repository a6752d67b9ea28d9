//! The `futures::io` adapter.

use std::{io, task::Poll};

use futures::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, executor::block_on};
use platform_core::{Reset, ResetKind, Stream, StreamIo};
use scripted_wire::{Arrival, Task, pair, reason};

#[test]
fn close_is_a_half_close() {
    let (stream, peer) = pair(4, 4);
    let mut io = StreamIo::new(stream);
    peer.grant(100);
    block_on(io.write_all(b"a long request")).unwrap();
    block_on(io.close()).unwrap();
    assert_eq!(peer.script().written, b"a long request");
    assert!(peer.script().end_sent);
    let late = block_on(io.write(b"late")).unwrap_err();
    assert_eq!(late.kind(), io::ErrorKind::BrokenPipe);

    peer.say(b"one line\nthe rest");
    peer.deliver(Arrival::End);
    let (mut line, mut rest) = (String::new(), String::new());
    block_on(io.read_line(&mut line)).unwrap();
    block_on(io.read_to_string(&mut rest)).unwrap();
    assert_eq!((&*line, &*rest), ("one line\n", "the rest"));
}

#[test]
fn a_reset_is_an_error_that_holds_the_reason() {
    let (stream, peer) = pair(4, 4);
    peer.say(b"cut");
    peer.deliver(Arrival::Failure(reason(ResetKind::Peer)));
    let mut read = Vec::new();
    let error = block_on(StreamIo::new(stream).read_to_end(&mut read)).unwrap_err();
    assert_eq!(read, b"cut");
    assert_eq!(error.kind(), io::ErrorKind::ConnectionReset);
    assert_eq!(error.downcast::<Reset>().unwrap(), reason(ResetKind::Peer));
}

#[test]
fn split_halves_are_both_woken_whichever_polled_last() {
    let (stream, peer) = pair(4, 4);
    let (mut reader, mut writer) = StreamIo::new(stream).split();
    let (reading, writing) = (Task::default(), Task::default());
    let buffer = &mut [0; 4];
    assert!(reading.poll(reader.read(buffer)).is_pending());
    assert!(writing.poll(writer.write_all(b"too long")).is_pending());
    assert!(reading.take_wake(), "the send made work");
    assert!(reading.poll(reader.read(buffer)).is_pending());
    assert!(writing.poll(writer.flush()).is_pending());
    assert!(!reading.take_wake());
    peer.say(b"in");
    assert!(reading.take_wake());

    // The writer takes in the reader's bytes, after the reader has looked and gone back to sleep.
    assert!(matches!(
        reading.poll(reader.read(buffer)),
        Poll::Ready(Ok(2))
    ));
    assert!(reading.poll(reader.read(buffer)).is_pending());
    peer.script()
        .arrivals
        .push_back(Arrival::Read(b"more".into()));
    assert!(writing.poll(writer.flush()).is_pending());
    assert!(reading.take_wake());

    // Idle halves do not wake each other.
    assert!(matches!(
        reading.poll(reader.read(buffer)),
        Poll::Ready(Ok(4))
    ));
    assert!(reading.poll(reader.read(buffer)).is_pending());
    assert!(writing.poll(writer.flush()).is_pending());
    writing.take_wake();
    assert!(reading.poll(reader.read(buffer)).is_pending());
    assert!(!reading.take_wake() && !writing.take_wake());
    peer.grant(4);
    assert!(writing.take_wake());
}

#[test]
fn every_error_becomes_an_io_error_with_its_message() {
    use std::io::{Error, ErrorKind};

    use platform_core::{ConsumeError, Ended, Limits, OpenError, Reset, ResetKind};

    fn check(error: impl Into<Error> + ToString, kind: ErrorKind) {
        let (message, error) = (error.to_string(), error.into());
        assert_eq!((error.kind(), error.to_string()), (kind, message));
    }
    let reset = Reset::new(ResetKind::Peer, "RST");
    check(Ended::Reset(reset.clone()), ErrorKind::ConnectionReset);
    check(Ended::Finished, ErrorKind::NotConnected);
    check(OpenError::Reset(reset), ErrorKind::ConnectionReset);
    check(OpenError::TooMany, ErrorKind::QuotaExceeded);
    let (wanted, available) = (2, 1);
    check(ConsumeError { wanted, available }, ErrorKind::InvalidInput);
    let limit = Limits::default().with_send_buffer(0).unwrap_err();
    check(limit, ErrorKind::InvalidInput);
}

#[test]
fn a_read_with_a_backlog_still_writes() {
    let (stream, peer) = pair(8, 8);
    let mut io = StreamIo::new(stream);
    peer.grant(8);
    peer.say(b"abc");
    block_on(io.read_exact(&mut [0])).unwrap();
    block_on(io.write_all(b"reply")).unwrap();
    block_on(io.read_exact(&mut [0])).unwrap();
    assert_eq!(peer.script().written, b"reply");
}

#[test]
fn a_vectored_write_takes_what_the_system_does_and_then_what_fits() {
    let whole = b"one, two and three";
    let pieces = [&b""[..], b"one, ", b"two", b"", b" and three"].map(io::IoSlice::new);
    for (writes_through, room) in (0..20).flat_map(|room| [(true, room), (false, room)]) {
        let (stream, peer) = pair(8, 8);
        let mut io = StreamIo::new(stream);
        peer.change(|script| (script.writes_through, script.room) = (writes_through, room));
        let taken = block_on(io.write_vectored(&pieces)).unwrap();
        let at_once = if writes_through { room } else { 0 };
        assert_eq!(taken, at_once.clamp(8, whole.len()));
        assert_eq!(io.get_ref().status().unflushed, 8);

        // What waits is not overtaken.
        peer.grant(100);
        block_on(io.write_all(&whole[taken..])).unwrap();
        block_on(io.flush()).unwrap();
        assert_eq!(peer.script().written, whole);
        assert_eq!(io.get_ref().details().bytes_sent, 18);
    }
}

#[test]
fn a_write_that_the_system_refuses_gives_the_reset() {
    let (stream, peer) = pair(8, 8);
    peer.script().writes_through = true;
    peer.fail_sends(reason(ResetKind::Peer));
    let error = block_on(StreamIo::new(stream).write(b"lost")).unwrap_err();
    assert_eq!(error.downcast::<Reset>().unwrap(), reason(ResetKind::Peer));
}
