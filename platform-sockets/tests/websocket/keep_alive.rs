//! Pings for a silent server.

use std::{
    io::{Read, Write},
    net::TcpStream,
    thread,
    time::{Duration, Instant},
};

use futures::FutureExt;
use platform_core::{DialOptions, Limits, ReadError, ResetKind, prelude::*};

use crate::server::{bytes, run};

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
