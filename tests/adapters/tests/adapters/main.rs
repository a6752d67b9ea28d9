//! The adapters under the libraries that take them, and against faulty peers.

mod grpc;
mod http;
mod p2p;
mod rpc;
mod rpc_probe;

use std::time::Duration;

use backend_async_std::AsyncStdPlatform;
use platform_core::ClockExt;

/// Runs a client with no tokio runtime in sight, and fails if it hangs.
fn run<T>(test: impl AsyncFnOnce(AsyncStdPlatform) -> T) -> T {
    let platform = AsyncStdPlatform::default();
    let bounded = platform.timeout(Duration::from_secs(60), test(platform.clone()));
    futures::executor::block_on(bounded).expect("it hangs")
}

/// For a server.
fn tokio_runtime() -> tokio::runtime::Runtime {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(1).enable_all().build().unwrap()
}
