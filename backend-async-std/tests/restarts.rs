//! A thousand platforms start, work and shut down, and the process does not grow (rule 33).
//!
//! Descriptors and threads are the whole process's, so this is the program's only test.

#![cfg(target_os = "linux")]

use std::{fs, io, net::TcpListener, time::Duration};

use backend_async_std::AsyncStdPlatform;
use futures::executor::block_on;
use platform_core::{DialOptions, prelude::*};

fn start_and_stop(listener: &TcpListener) {
    let platform = AsyncStdPlatform::default();
    let address = format!("tcp://{}", listener.local_addr().unwrap());
    let dial = platform.connect_stream(&address.parse().unwrap(), DialOptions::default());
    let mut stream = block_on(dial).unwrap();
    stream.send(b"last words").unwrap();
    let sleep = platform.sleep(Duration::MAX);
    platform.spawn("client", async move {
        sleep.await;
        drop(stream);
    });
    let peer = listener.accept().unwrap().0;
    peer.shutdown(std::net::Shutdown::Write).unwrap();
    block_on(platform.shutdown(Duration::from_secs(600)));
    assert_eq!(io::read_to_string(peer).unwrap(), "last words");
}

#[test]
fn a_thousand_starts_and_stops_leave_what_the_first_did() {
    let count = |folder| fs::read_dir(folder).unwrap().count();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    // The first starts async-std's threads and async-io's reactor, which are the process's.
    start_and_stop(&listener);
    let (descriptors, threads) = (count("/proc/self/fd"), count("/proc/self/task"));
    for _ in 0..1000 {
        start_and_stop(&listener);
    }
    assert_eq!(count("/proc/self/fd"), descriptors);
    assert!(count("/proc/self/task") <= threads);
}
