//! Faulty WebSocket servers, and what they can make the client hold.

use std::{
    future::poll_fn,
    io::{Read, Write},
    net::TcpStream,
    task::Poll,
    thread,
    time::Duration,
};

use futures::FutureExt;
use platform_core::{ConnectErrorKind, Limits, ReadError, Reset, ResetKind, SendError, prelude::*};
use platform_sockets::SocketStream;

use crate::rig::{dial, read_upgrade, rig, run, serve, websocket};

const HELLO: &[u8] = b"\x82\x05hello";
const CLOSE: &[u8] = b"\x88\x02\x03\xe8";

/// Reads to the end, and gives the bytes and the reset, if any.
fn drain(stream: &mut SocketStream) -> (Vec<u8>, Option<Reset>) {
    let mut all = Vec::new();
    loop {
        match run(stream.fill(1)) {
            Ok(Some(bytes)) => all.extend(bytes),
            Ok(None) => return (all, None),
            Err(ReadError::Reset(reset)) => return (all, Some(reset)),
            Err(other) => panic!("{other}"),
        }
        stream.consume(stream.read_buffer().bytes().len()).unwrap();
    }
}

fn abort(socket: TcpStream) {
    socket2::SockRef::from(&socket)
        .set_linger(Some(Duration::ZERO))
        .unwrap();
}

#[test]
fn a_reply_that_is_no_upgrade_is_a_handshake_failure() {
    type Reply = fn(String) -> String;
    let replies: [(Reply, &str); 6] = [
        (|_| "HTTP/1.1 404 Not Found\r\n\r\n".into(), "HTTP 404"),
        (|_| "SSH-2.0-OpenSSH\r\n".into(), "not HTTP"),
        (|_| String::new(), "closed the connection"),
        (
            |good| good.replace("Accept: ", "Accept: x"),
            "Sec-WebSocket-Accept",
        ),
        (
            |good| good.replace("Upgrade: websocket", "Upgrade: h2c"),
            "Upgrade",
        ),
        (
            |_| format!("HTTP/1.1 101 OK\r\nA: {}", "a".repeat(1 << 17)),
            "too long",
        ),
    ];
    for (reply, words) in replies {
        let (port, server) = serve(move |mut socket| {
            let reply = reply(read_upgrade(&socket));
            // The client may hang up on a long reply.
            let _ = socket.write_all(reply.as_bytes());
        });
        let error = dial(&rig(&[]).build(), &format!("ws://127.0.0.1:{port}")).unwrap_err();
        assert_eq!(error.kind(), ConnectErrorKind::Handshake, "{error}");
        assert!(error.message().contains(words), "{error}");
        server.join().unwrap();
    }
}

#[test]
fn frames_in_the_same_packet_as_the_upgrade_are_kept() {
    let (port, _server) = serve(|mut socket| {
        let reply = [read_upgrade(&socket).as_bytes(), HELLO, CLOSE].concat();
        socket.write_all(&reply).unwrap();
        socket
    });
    let mut stream = dial(&rig(&[]).build(), &format!("ws://127.0.0.1:{port}")).unwrap();
    assert_eq!(drain(&mut stream), (b"hello".to_vec(), None));
}

#[test]
fn a_violation_resets_after_the_bytes_before_it() {
    let long_ping = [&b"\x89\x7e\x00\x7e"[..], &[0; 126]].concat();
    let violations: [(&[u8], u16); 8] = [
        (b"\xc2\x00", 1002),                 // a reserved bit
        (b"\x83\x00", 1002),                 // a reserved opcode
        (b"\x82\x80\x00\x00\x00\x00", 1002), // a mask
        (b"\x80\x00", 1002),                 // a continuation of nothing
        (b"\x09\x00", 1002),                 // a fragmented ping
        (b"\x81\x01\xff", 1007),             // text that is not UTF-8
        (b"\x88\x01\x03", 1002),             // half a close code
        (&long_ping, 1002),
    ];
    for (violation, code) in violations {
        let (mut stream, mut server) = websocket(rig(&[]));
        server.write_all(&[HELLO, violation].concat()).unwrap();
        let (bytes, reset) = drain(&mut stream);
        assert_eq!(bytes, b"hello");
        assert_eq!(reset.unwrap().kind(), ResetKind::Protocol, "{violation:?}");
        let mut close = Vec::new();
        server.read_to_end(&mut close).unwrap();
        let [0x88, 0x82, key_0, key_1, _, _, high, low] = close[..] else {
            panic!("{close:?} is not one Close with a code");
        };
        assert_eq!(u16::from_be_bytes([high ^ key_0, low ^ key_1]), code);
    }
}

#[test]
fn a_huge_claim_resets_with_no_memory_spent() {
    for claim in [(16 << 20) + 1, 1 << 40, u64::MAX] {
        let (mut stream, mut server) = websocket(rig(&[]));
        // The first read makes the buffer that all of a thread's sockets share.
        assert_eq!(stream.fill(1).now_or_never(), None);
        server
            .write_all(&[&b"\x82\x7f"[..], &claim.to_be_bytes()].concat())
            .unwrap();
        let allocated = allocation_counter::measure(|| {
            assert_eq!(drain(&mut stream).1.unwrap().kind(), ResetKind::Overflow);
        });
        assert!(allocated.bytes_max < 64 * 1024, "{allocated:?}");
    }
}

#[test]
fn the_message_limit_counts_fragments_and_spares_control_frames() {
    let limits = Limits::default().with_websocket_message(5).unwrap();
    let (mut stream, mut server) = websocket(rig(&[]).limits(limits));
    server
        .write_all(&[b"\x89\x09long ping", HELLO].concat())
        .unwrap();
    assert_eq!(run(stream.fill(5)), Ok(Some(&b"hello"[..])));
    stream.consume(5).unwrap();
    server.write_all(b"\x02\x03abc\x00\x03def").unwrap();
    assert_eq!(drain(&mut stream).1.unwrap().kind(), ResetKind::Overflow);
}

#[test]
fn pings_from_a_peer_that_does_not_read_take_bounded_memory() {
    let (mut stream, mut server) = websocket(rig(&[]));
    // Far more than the socket buffers take of the pongs.
    let flood = thread::spawn(move || {
        let pings = [&b"\x89\x7d"[..], &[0; 125]].concat().repeat(1000);
        (0..100).for_each(|_| server.write_all(&pings).unwrap());
        server.write_all(HELLO).unwrap();
        server
    });
    let allocated = allocation_counter::measure(|| {
        assert_eq!(run(stream.fill(5)), Ok(Some(&b"hello"[..])));
    });
    assert!(allocated.bytes_max < 256 * 1024, "{allocated:?}");

    // The answer to a Close is not lost behind the pongs.
    let mut server = flood.join().unwrap();
    server.write_all(CLOSE).unwrap();
    stream.consume(5).unwrap();
    assert_eq!(run(stream.fill(1)), Ok(None));
    let reader = thread::spawn(move || {
        let mut all = Vec::new();
        server.read_to_end(&mut all).unwrap();
        all
    });
    run(stream.close()).unwrap();
    let all = reader.join().unwrap();
    assert_eq!(all[all.len() - 8..][..2], [0x88, 0x82]);
}

#[test]
fn endless_empty_fragments_cannot_hold_the_executor() {
    let (mut stream, mut server) = websocket(rig(&[]));
    // Parsing these is far slower than writing them, so the socket is never empty.
    let flood = thread::spawn(move || {
        server.write_all(b"\x02\x00").unwrap();
        (0..1000).all(|_| server.write_all(&[0; 65536]).is_ok())
    });
    let mut polls = 0;
    run(poll_fn(|cx| {
        assert!(stream.poll_update(cx).is_pending());
        polls += 1;
        if polls < 4 {
            Poll::Pending
        } else {
            Poll::Ready(())
        }
    }));
    stream.reset();
    assert!(!flood.join().unwrap(), "four polls read the whole flood");
}

#[test]
fn a_pong_that_cannot_be_written_loses_neither_data_nor_a_clean_end() {
    let (mut stream, mut server) = websocket(rig(&[]));
    server
        .write_all(&[b"\x89\x00", HELLO, CLOSE].concat())
        .unwrap();
    abort(server);
    assert_eq!(drain(&mut stream), (b"hello".to_vec(), None));
}

#[test]
fn a_close_reason_stays_one_line_of_text() {
    let (mut stream, mut server) = websocket(rig(&[]));
    server.write_all(b"\x88\x06\x0f\xa0a\n\x1bb").unwrap();
    let reset = drain(&mut stream).1.unwrap();
    assert_eq!(reset.close_code(), Some(4000));
    assert!(reset.message().ends_with(r#""a\n\u{1b}b""#), "{reset}");
}

#[test]
fn a_close_that_turns_an_upload_away_is_not_hidden_by_the_failed_write() {
    for (close, code) in [(&b"\x88\x02\x03\xf1"[..], Some(1009)), (CLOSE, None)] {
        // The full read buffer keeps the Close unread until a write has failed.
        let limits = Limits::default().with_read_buffer(2).unwrap();
        let (mut stream, mut server) = websocket(rig(&[]).limits(limits));
        server.write_all(&[HELLO, HELLO, close].concat()).unwrap();
        abort(server);
        let upload = vec![0; 16 << 20];
        match run(stream.send_from(&mut &upload[..])).unwrap_err() {
            SendError::Reset(reset) => assert_eq!((reset.close_code(), code), (code, Some(1009))),
            other => assert_eq!((other, code), (SendError::Stopped, None)),
        }
        let (bytes, reset) = drain(&mut stream);
        assert_eq!(bytes, b"hellohello");
        assert_eq!(reset.map(|reset| reset.close_code()), code.map(Some));
    }
}
