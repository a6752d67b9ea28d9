//! This test counts its process's threads, so it has one of its own.

#![cfg(target_os = "linux")]

use backend_async_std::AsyncStd;
use futures::future::try_join_all;
use platform_sockets::Runtime;

#[test]
fn thousands_of_look_ups_share_a_few_threads() {
    let runtime = AsyncStd::default();
    let look_ups = (0..3000).map(|_| async {
        runtime.resolve("localhost").await?;
        std::io::Result::Ok(std::fs::read_dir("/proc/self/task")?.count())
    });
    let threads = async_io::block_on(try_join_all(look_ups)).unwrap();
    // A thread that has done its look-up takes a moment to count as idle.
    let most = threads.into_iter().max().unwrap();
    assert!(most < 200, "{most} threads");
}
