//! How a message socket ends against servers that are in a hurry.

use std::{
    cell::RefCell,
    io::{self, Read, Write},
    net::{Shutdown, TcpStream},
    thread,
};

use futures::FutureExt;
use platform_core::{
    DialOptions, Limits, Messages, Reset, ResetKind, SendError,
    wire::frame::{CLOSE, TEXT},
};
use platform_sockets::SocketStream;

use crate::server::{Frame, header, messages, read_frame, run};

const UPLOAD: usize = 20_000_000;

fn close_frame(code: u16) -> Vec<u8> {
    [[0x88, 2], code.to_be_bytes()].concat()
}

/// A socket in the middle of a message that its server does not read.
fn stalled_upload() -> (Messages<SocketStream>, TcpStream) {
    let (mut socket, server) = messages(DialOptions::default());
    run(socket.send(vec![7; UPLOAD])).unwrap();
    for _ in 0..100 {
        assert_eq!(socket.flush().now_or_never(), None);
    }
    (socket, server)
}

fn assert_ends_in_order(server: &mut TcpStream) {
    assert_eq!(server.read(&mut [0]).map_err(|error| error.kind()), Ok(0));
}

#[test]
fn a_send_and_a_drop_deliver_the_message_and_a_close() {
    let (mut socket, mut server) = messages(DialOptions::default());
    run(socket.send("transaction")).unwrap();
    drop(socket);
    let Frame {
        opcode, payload, ..
    } = read_frame(&mut server);
    assert_eq!((opcode, &payload[..]), (TEXT, &b"transaction"[..]));
    assert_eq!(read_frame(&mut server).close_code(), Some(1000));
    server.write_all(&close_frame(1000)).unwrap();
    assert_ends_in_order(&mut server);
}

#[test]
fn a_socket_that_is_dropped_as_its_thread_ends_sends_its_close() {
    thread_local! {
        static KEPT: RefCell<Option<Messages<SocketStream>>> = const { RefCell::new(None) };
    }
    let (mut socket, mut server) = messages(DialOptions::default());
    let keeper = thread::spawn(move || {
        // What is touched first is destroyed last.
        KEPT.set(None);
        run(socket.send("first")).unwrap();
        run(socket.flush()).unwrap();
        run(socket.send("last")).unwrap();
        KEPT.set(Some(socket));
    });
    keeper.join().unwrap();
    assert_eq!(read_frame(&mut server).payload, b"first");
    assert_eq!(read_frame(&mut server).payload, b"last");
    assert_eq!(read_frame(&mut server).close_code(), Some(1000));
}

#[test]
fn a_hang_up_at_our_close_is_a_clean_end() {
    let (mut socket, mut server) = messages(DialOptions::default());
    let server = thread::spawn(move || while read_frame(&mut server).opcode != CLOSE {});
    run(socket.send("request")).unwrap();
    assert_eq!(run(socket.close()), Ok(()));
    assert!(socket.status().finished);
    server.join().unwrap();
}

/// Elsewhere the system does not tell what has been acknowledged.
#[cfg(target_os = "linux")]
#[test]
fn a_hang_up_that_came_before_our_message_is_no_clean_end() {
    let (mut socket, server) = messages(DialOptions::default());
    drop(server);
    run(socket.send("lost")).unwrap();
    let closed = run(socket.close());
    assert!(matches!(closed, Err(SendError::Reset(_))), "{closed:?}");
}

#[test]
fn a_hang_up_before_our_close_has_left_is_no_clean_end() {
    let (mut socket, server) = messages(DialOptions::default());
    run(socket.send(vec![7; UPLOAD])).unwrap();
    server.shutdown(Shutdown::Write).unwrap();
    let Err(SendError::Reset(reset)) = run(socket.close()) else {
        panic!("the close passed");
    };
    assert_eq!(reset.kind(), ResetKind::ConnectionLost, "{reset}");
}

#[test]
fn a_close_during_a_long_message_is_answered_after_the_current_frame() {
    // With these buffers the rest of the frame is not all in the stream when the Close comes.
    for (code, send_buffer) in [
        (1000, 128 << 10),
        (1009, 128 << 10),
        (1000, 999),
        (1009, 999),
    ] {
        let limits = Limits::default().with_send_buffer(send_buffer).unwrap();
        let (mut socket, mut server) = messages(DialOptions::default().with_limits(limits));
        let server = thread::spawn(move || {
            let mut frame = read_frame(&mut server);
            server.write_all(&close_frame(code)).unwrap();
            while frame.opcode != CLOSE {
                assert!(!frame.is_final, "the whole message was sent");
                assert!(frame.payload.iter().all(|&byte| byte == 7));
                frame = read_frame(&mut server);
            }
            assert_eq!(frame.close_code(), Some(code));
            assert_ends_in_order(&mut server);
        });
        run(socket.send(vec![7; UPLOAD])).unwrap();
        match run(socket.flush()).unwrap_err() {
            SendError::Reset(reset) => assert_eq!((reset.close_code(), code), (Some(1009), 1009)),
            other => assert_eq!((other, code), (SendError::Stopped, 1000)),
        }
        drop(socket);
        server.join().unwrap();
    }
}

#[test]
fn a_server_that_closes_and_reads_no_more_does_not_hold_up_its_code() {
    let (mut socket, mut server) = stalled_upload();
    server.write_all(&close_frame(1009)).unwrap();
    let Err(SendError::Reset(reset)) = run(socket.flush()) else {
        panic!("the message passed");
    };
    assert_eq!(reset.close_code(), Some(1009));
}

const RESERVED_OPCODE: &[u8] = b"\x83\x00";

#[test]
fn a_server_is_told_of_its_fault_after_the_messages_that_had_left() {
    for (fault, kind, code) in [
        (RESERVED_OPCODE, ResetKind::Protocol, 1002),
        (b"\x88\x01\x03", ResetKind::Protocol, 1002),
        (b"\x81\x02\xc3\x28", ResetKind::Protocol, 1007),
        (b"\x88\x03\x03\xe8\xff", ResetKind::Protocol, 1007),
        (&header(0x82, 1 << 40), ResetKind::Overflow, 1009),
    ] {
        let (mut socket, mut server) = messages(DialOptions::default());
        run(socket.send("request")).unwrap();
        run(socket.flush()).unwrap();
        server.write_all(fault).unwrap();
        run(socket.receive()).unwrap_err();
        assert_eq!(socket.status().reset.map(Reset::kind), Some(kind));
        assert_eq!(read_frame(&mut server).payload, b"request");
        assert_eq!(read_frame(&mut server).close_code(), Some(code));
        assert_ends_in_order(&mut server);
    }
}

#[test]
fn a_fault_is_a_reset_at_once_if_its_close_cannot_leave() {
    let (mut socket, mut server) = stalled_upload();
    server.write_all(RESERVED_OPCODE).unwrap();
    run(socket.receive()).unwrap_err();
    let rest = io::copy(&mut server, &mut io::sink()).map_err(|error| error.kind());
    assert_eq!(rest, Err(io::ErrorKind::ConnectionReset));
}

#[test]
fn a_fault_after_our_normal_close_is_a_reset() {
    let (mut socket, mut server) = messages(DialOptions::default());
    let server = thread::spawn(move || {
        assert_eq!(read_frame(&mut server).close_code(), Some(1000));
        server.write_all(RESERVED_OPCODE).unwrap();
        server.read(&mut [0]).map_err(|error| error.kind())
    });
    run(socket.close()).unwrap_err();
    assert_eq!(server.join().unwrap(), Err(io::ErrorKind::ConnectionReset));
}
