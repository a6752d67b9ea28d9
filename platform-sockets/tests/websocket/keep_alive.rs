//! Pings for a silent server.

use std::{
    io::{Read, Write},
    net::TcpStream,
    thread,
    time::{Duration, Instant},
};

use futures::FutureExt;
use platform_core::{
    DialOptions, KeepAlive, Limits, ReadError, ResetKind,
    prelude::*,
    wire::frame::{CLOSE, PING},
};

use crate::server::{bytes, messages, read_frame, run};

const SHORT: Duration = Duration::from_millis(50);

fn probing(answer: Duration) -> DialOptions {
    DialOptions::default()
        .with_keep_alive(SHORT, answer)
        .unwrap()
}

fn expect_ping(server: &mut TcpStream) {
    let mut ping = [0; 6];
    server.read_exact(&mut ping).unwrap();
    assert_eq!(ping[..2], [0x89, 0x80]);
}

#[test]
fn a_server_that_says_nothing_is_pinged_and_then_given_up() {
    let began = Instant::now();
    let (mut stream, mut server) = bytes(probing(SHORT));
    let Err(ReadError::Reset(reset)) = run(stream.fill(1)) else {
        panic!("the stream was not reset");
    };
    assert_eq!(reset.kind(), ResetKind::ConnectionLost, "{reset}");
    assert!(began.elapsed() >= 2 * SHORT);
    expect_ping(&mut server);
}

#[test]
fn a_server_that_answers_is_pinged_again() {
    let (mut stream, mut server) = bytes(probing(Duration::from_secs(3600)));
    let server = thread::spawn(move || {
        for _ in 0..3 {
            expect_ping(&mut server);
            server.write_all(b"\x8a\x00").unwrap();
        }
        server.write_all(b"\x82\x01!").unwrap();
        server
    });
    assert_eq!(run(stream.fill(1)), Ok(Some(&b"!"[..])));
    server.join().unwrap();
}

#[test]
fn neither_a_slow_caller_nor_a_full_buffer_looks_like_silence() {
    let limits = Limits::default().with_read_buffer(2).unwrap();
    let (mut stream, mut server) = bytes(probing(SHORT).with_limits(limits));

    // Both deadlines pass with no poll: before the ping, and with its answer waiting.
    thread::sleep(3 * SHORT);
    assert_eq!(stream.fill(1).now_or_never(), None);
    expect_ping(&mut server);
    server.write_all(b"\x8a\x00\x82\x03abc").unwrap();
    thread::sleep(3 * SHORT);
    assert_eq!(run(stream.fill(2)), Ok(Some(&b"ab"[..])));

    let platform = backend_async_std::AsyncStdPlatform::default();
    assert!(run(platform.timeout(4 * SHORT, stream.update())).is_err());
    stream.consume(2).unwrap();
    assert_eq!(run(stream.fill(1)), Ok(Some(&b"c"[..])));
}

#[test]
fn it_is_on_unless_it_is_turned_off() {
    let (stream, _server) = bytes(DialOptions::default());
    assert_eq!(stream.details().keep_alive, Some(KeepAlive::default()));
    let (stream, _server) = bytes(DialOptions::default().without_keep_alive());
    assert_eq!(stream.details().keep_alive, None);
}

/// Reads up to the client's Close, with `pause` after each frame, and counts the bytes of its messages.
fn answer_pings(mut server: TcpStream, pause: Duration) -> thread::JoinHandle<usize> {
    thread::spawn(move || {
        let mut received = 0;
        loop {
            let frame = read_frame(&mut server);
            match frame.opcode {
                PING => server.write_all(b"\x8a\x00").unwrap(),
                CLOSE => return received,
                _ => received += frame.payload.len(),
            }
            thread::sleep(pause);
        }
    })
}

#[test]
fn a_caller_that_sleeps_between_long_sends_keeps_its_server() {
    const SIZE: usize = 256 << 10;
    let (mut socket, server) = messages(probing(SHORT));
    let server = answer_pings(server, Duration::ZERO);
    for _ in 0..10 {
        run(socket.send(vec![0; SIZE])).unwrap();
        thread::sleep(3 * SHORT);
    }
    assert_eq!(run(socket.close()), Ok(()));
    assert_eq!(server.join().unwrap(), 10 * SIZE);
}

#[test]
fn a_ping_behind_what_the_system_holds_waits_for_a_slow_reader() {
    const SIZE: usize = 2 << 20;
    let (mut socket, server) = messages(probing(SHORT));
    let server = answer_pings(server, 3 * SHORT);
    run(socket.send(vec![0; SIZE])).unwrap();
    let platform = backend_async_std::AsyncStdPlatform::default();
    let waited = run(platform.timeout(20 * SHORT, socket.receive()));
    assert!(waited.is_err(), "{waited:?}");
    assert_eq!(run(socket.close()), Ok(()));
    assert_eq!(server.join().unwrap(), SIZE);
}
