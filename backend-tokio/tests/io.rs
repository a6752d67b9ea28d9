//! `StreamIo` under tokio's own I/O helpers.

use backend_tokio::{Tokio, TokioPlatform};
use platform_core::{DialOptions, StreamIo, prelude::*};
use platform_peer::{Peer, Transport, pattern};
use tokio::io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};

async fn echo(peer: &Peer) -> StreamIo<backend_tokio::SocketStream> {
    let platform = TokioPlatform::new(Tokio::current().unwrap());
    let address = peer.greeting().echo[&Transport::Tcp].parse().unwrap();
    let dial = platform.connect_stream(&address, DialOptions::default());
    StreamIo::new(dial.await.unwrap())
}

#[tokio::test(flavor = "multi_thread")]
async fn its_halves_work_in_two_tasks_and_shutdown_is_a_half_close() {
    let peer = Peer::start().unwrap();
    let (mut reader, mut writer) = io::split(echo(&peer).await);
    let sending = tokio::spawn(async move {
        writer.write_all(&pattern::bytes(0, 4 << 20)).await?;
        writer.shutdown().await
    });
    let mut echoed = Vec::new();
    reader.read_to_end(&mut echoed).await.unwrap();
    sending.await.unwrap().unwrap();
    assert!(echoed == pattern::bytes(0, 4 << 20));
}

#[tokio::test]
async fn lines_need_no_buffered_reader_and_no_flush() {
    let peer = Peer::start().unwrap();
    let mut io = echo(&peer).await;
    io.write_all(b"one\ntwo\n").await.unwrap();
    let mut lines = io.lines();
    for expected in ["one", "two"] {
        assert_eq!(lines.next_line().await.unwrap().unwrap(), expected);
    }
}
