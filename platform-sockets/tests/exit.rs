//! What a peer gets from a process that exits with a stream open, or just after dropping it (rule 14).
//!
//! Each test runs this program again, as the client.

use std::{
    env,
    io::{self, Read},
    net::TcpListener,
    process::{self, Command, Stdio},
};

use backend_async_std::AsyncStdPlatform;
use futures::executor::block_on;
use platform_core::{DialOptions, Limits, Network, prelude::*};

const SERVER: &str = "EXIT_TEST_SERVER";
/// More than the peer's socket holds while nobody reads it, and less than the sender's does.
const LENGTH: usize = 200_000;
/// More than any system takes.
const SEND_BUFFER: usize = 32 << 20;

type Client = <AsyncStdPlatform as Network>::Stream;

/// In the parent: runs `client` in a child, reads only once that has exited, and gives the count of
/// bytes and how they ended.
fn after_exit(test: &str, client: impl AsyncFnOnce(Client)) -> (usize, io::Result<()>) {
    if let Ok(address) = env::var(SERVER) {
        block_on(async {
            let (platform, address) = (AsyncStdPlatform::default(), address.parse().unwrap());
            let limits = Limits::default().with_send_buffer(SEND_BUFFER).unwrap();
            let dial =
                platform.connect_stream(&address, DialOptions::default().with_limits(limits));
            client(dial.await.unwrap()).await;
        });
        process::exit(0);
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let status = Command::new(env::current_exe().unwrap())
        .args(["--exact", test])
        .env(SERVER, format!("tcp://{}", listener.local_addr().unwrap()))
        .stdout(Stdio::null())
        .status();
    assert!(status.unwrap().success());
    let mut received = Vec::new();
    let end = listener.accept().unwrap().0.read_to_end(&mut received);
    (received.len(), end.map(drop))
}

async fn send_and_flush(stream: &mut Client) {
    stream.send_from(&mut &vec![7; LENGTH][..]).await.unwrap();
    stream.flush().await.unwrap();
}

#[test]
fn an_exit_after_a_flush_loses_nothing() {
    let (length, end) = after_exit("an_exit_after_a_flush_loses_nothing", async |mut stream| {
        send_and_flush(&mut stream).await;
        process::exit(0);
    });
    assert_eq!((length, end.ok()), (LENGTH, Some(())));
}

#[test]
fn an_exit_after_a_flush_and_a_drop_loses_nothing() {
    let test = "an_exit_after_a_flush_and_a_drop_loses_nothing";
    let (length, end) = after_exit(test, async |mut stream| send_and_flush(&mut stream).await);
    assert_eq!((length, end.ok()), (LENGTH, Some(())));
}

#[test]
fn a_drop_writes_what_is_queued_before_it_returns() {
    let test = "a_drop_writes_what_is_queued_before_it_returns";
    let (length, end) = after_exit(test, async |mut stream| stream.send(&[7; 1000]).unwrap());
    assert_eq!((length, end.ok()), (1000, Some(())));
}

#[test]
fn an_exit_that_cuts_a_dropped_stream_off_is_a_reset() {
    let test = "an_exit_that_cuts_a_dropped_stream_off_is_a_reset";
    let (_, end) = after_exit(test, async |mut stream| {
        stream.send(&vec![7; stream.writable_bytes()]).unwrap();
    });
    assert_eq!(end.unwrap_err().kind(), io::ErrorKind::ConnectionReset);
}
