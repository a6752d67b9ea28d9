//! What a socket holds.

use std::{
    io::{self, Write},
    net::TcpStream,
    thread,
};

use allocation_counter::measure;
use futures::FutureExt;
use platform_core::{DialOptions, Messages, ReadError, ResetKind, prelude::*};
use platform_sockets::SocketStream;

use crate::server::{bytes, header, messages, read_frame, run};

const LARGEST: usize = 16 << 20;

/// Sends the largest message, and reads until the client hangs up.
fn trade(mut server: TcpStream) {
    thread::spawn(move || {
        let message = [header(0x82, LARGEST as u64), vec![7; LARGEST]].concat();
        server.write_all(&message).unwrap();
        let _ = io::copy(&mut server, &mut io::sink());
    });
}

/// What `socket` frees as it goes. After a plain drop it would linger, and keep that.
fn held<T>(mut socket: Box<T>, reset: fn(&mut T)) -> i64 {
    let end = move || {
        reset(&mut socket);
        drop(socket);
    };
    -measure(end).bytes_current
}

#[test]
fn a_byte_stream_never_holds_a_whole_message_and_keeps_nothing() {
    let (mut stream, server) = bytes(DialOptions::default());
    trade(server);
    let upload = vec![1; LARGEST];
    let traded = measure(|| {
        let mut read = 0;
        while read < LARGEST {
            let length = run(stream.fill(1)).unwrap().unwrap().len();
            stream.consume(length).unwrap();
            read += length;
        }
        run(stream.send_from(&mut &upload[..])).unwrap();
        run(stream.flush()).unwrap();
    });
    assert!(traded.bytes_max < 1 << 20, "{traded:?}");
    // A wait sets the keep-alive's timer.
    assert_eq!(stream.fill(1).now_or_never(), None);
    assert!((1..=2048).contains(&held(Box::new(stream), SocketStream::reset)));
}

#[test]
fn a_message_socket_holds_one_message_and_then_nothing() {
    let (mut socket, server) = messages(DialOptions::default());
    trade(server);
    let traded = measure(|| {
        let message = run(socket.receive()).unwrap().unwrap();
        assert_eq!(message.as_bytes().len(), LARGEST);
        run(socket.send(message)).unwrap();
        run(socket.flush()).unwrap();
    });
    // While it grows, the old room and the new are counted together.
    assert!(traded.bytes_max < 2 * LARGEST as u64, "{traded:?}");
    assert_eq!(socket.receive().now_or_never(), None);
    assert!((1..=2048).contains(&held(Box::new(socket), Messages::reset)));
}

#[test]
fn a_claim_that_no_bytes_follow_takes_no_memory() {
    let (mut socket, mut server) = messages(DialOptions::default());
    server.write_all(&header(0x82, LARGEST as u64)).unwrap();
    server.write_all(b"a few").unwrap();
    while socket.details().bytes_received < 15 {
        assert_eq!(socket.receive().now_or_never(), None);
    }
    assert!(held(Box::new(socket), Messages::reset) <= 2048);
}

#[test]
fn a_fragment_is_refused_at_the_header_that_passes_the_limit() {
    let (mut socket, mut server) = messages(DialOptions::default());
    let server = thread::spawn(move || {
        let first = [header(0x02, LARGEST as u64), vec![7; LARGEST]].concat();
        server
            .write_all(&[first, header(0x00, 1)].concat())
            .unwrap();
        read_frame(&mut server).close_code()
    });
    let Err(ReadError::Reset(reset)) = run(socket.receive()) else {
        panic!("the message passed");
    };
    assert_eq!(reset.kind(), ResetKind::Overflow);
    assert_eq!(server.join().unwrap(), Some(1009));
    assert!(held(Box::new(socket), Messages::reset) <= 2048);
}
