//! A thousand platforms start, work and shut down, and the process is left as it was (rule 33).
//!
//! Descriptors and threads are the whole process's, so this is the program's only test, and the peer is
//! a thread that has ended before each count.

#![cfg(target_os = "linux")]

use std::{
    fs,
    io::{self, Read},
    net::TcpListener,
    thread,
    time::Duration,
};

use backend_tokio::{Tokio, TokioPlatform};
use futures::channel::oneshot;
use platform_core::{DialOptions, prelude::*};

const GRACE: Duration = Duration::from_secs(600);

fn count(folder: &str) -> usize {
    fs::read_dir(folder).unwrap().count()
}

/// A task that never ends holds a stream with bytes unflushed, and a timer.
async fn start_and_stop(port: u16) {
    let platform = TokioPlatform::new(Tokio::current().unwrap());
    let address = format!("tcp://localhost:{port}").parse().unwrap();
    let (client, (ready, is_ready)) = (platform.clone(), oneshot::channel());
    platform.spawn("client", async move {
        let dial = client.connect_stream(&address, DialOptions::default());
        let mut stream = dial.await.unwrap();
        stream.send(b"last words").unwrap();
        ready.send(()).unwrap();
        client.sleep(Duration::MAX).await;
    });
    is_ready.await.unwrap();
    platform.shutdown(GRACE).await;
    let counts = platform.counts();
    assert_eq!(
        (counts.tasks(), counts.streams(), counts.bytes_sent()),
        (0, 0, 10)
    );
}

#[test]
fn a_thousand_starts_and_stops_leave_no_descriptor_task_or_thread() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let serve = || {
        let mut words = String::new();
        listener.accept()?.0.read_to_string(&mut words)?;
        io::Result::Ok(words)
    };
    let threads = count("/proc/self/task");
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build().unwrap();
    let descriptors = count("/proc/self/fd");
    for _ in 0..1000 {
        thread::scope(|scope| {
            let peer = scope.spawn(serve);
            runtime.block_on(start_and_stop(port));
            assert_eq!(peer.join().unwrap().unwrap(), "last words");
        });
        assert_eq!(count("/proc/self/fd"), descriptors);
        assert_eq!(runtime.metrics().num_alive_tasks(), 0);
    }
    // Look-ups run on the runtime's blocking pool, whose threads it joins. The system lists a thread
    // for a moment after that.
    drop(runtime);
    for _ in 0..6000 {
        if count("/proc/self/task") > threads {
            thread::sleep(Duration::from_millis(10));
        }
    }
    assert_eq!(count("/proc/self/task"), threads);
}
