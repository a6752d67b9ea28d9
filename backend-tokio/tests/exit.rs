//! A drop that is the last thing that its runtime does, as at the end of `main` (rule 14).

use std::{
    io::{Read, Write},
    net::TcpListener,
};

use backend_tokio::{Tokio, TokioPlatform};
use platform_core::{DialOptions, prelude::*};

/// More than the peer's socket holds while nobody reads it, and less than the sender's does.
const LENGTH: usize = 500_000;

/// The peer's bytes stand for TLS 1.3's session tickets.
#[test]
fn input_that_the_reactor_has_not_seen_causes_no_reset() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("tcp://{}", listener.local_addr().unwrap());
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let mut peer = builder.enable_all().build().unwrap().block_on(async {
        let platform = TokioPlatform::new(Tokio::current().unwrap());
        let dial = platform.connect_stream(&address.parse().unwrap(), DialOptions::default());
        let mut stream = dial.await.unwrap();
        stream.send_from(&mut &vec![7; LENGTH][..]).await.unwrap();
        stream.flush().await.unwrap();
        let mut peer = listener.accept().unwrap().0;
        peer.write_all(b"tickets").unwrap();
        // Loopback has delivered them by the time that a second dial gets through.
        std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        peer
    });
    assert_eq!(peer.read_to_end(&mut Vec::new()).unwrap(), LENGTH);
}
