//! Look-ups run on tokio's blocking pool, which would grow to 512 threads.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use backend_tokio::Tokio;
use futures::future::try_join_all;
use platform_sockets::Runtime;

#[test]
fn thousands_of_look_ups_share_a_few_threads() {
    let started = Arc::new(AtomicUsize::new(0));
    let count = started.clone();
    let executor = tokio::runtime::Builder::new_current_thread()
        .on_thread_start(move || _ = count.fetch_add(1, Relaxed))
        .build()
        .unwrap();
    let runtime = Tokio::from(executor.handle().clone());
    let look_ups = (0..3000).map(|_| runtime.resolve("localhost"));
    executor.block_on(try_join_all(look_ups)).unwrap();
    // A thread that has done its look-up takes a moment to count as idle.
    let threads = started.load(Relaxed);
    assert!(threads < 200, "{threads} threads");
}
