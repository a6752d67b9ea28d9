//! [hyper](https://docs.rs/hyper) on a platform: HTTP/1.1, HTTP/2 and so tonic, over TCP and TLS.
//!
//! It is for libraries that take a connector. To make requests, use `platform-http`, which also runs in browsers.
//!
//! | hyper or tonic asks for | Give it |
//! | --- | --- |
//! | A connector | [`Connector`] |
//! | An executor | [`Executor`] |
//! | A timer | `Timer`, which exists only natively |
//! | A connection, for a stream that you dialled yourself | [`Io`] |
//!
//! ```no_run
//! use adapter_hyper::{Connector, Executor, Timer};
//! use hyper_util::client::legacy::Client;
//!
//! # async fn get() -> Result<(), Box<dyn std::error::Error>> {
//! let platform = backend_async_std::AsyncStdPlatform::default();
//! let timer = Timer::new(platform.clone());
//! let client = Client::builder(Executor::new(platform.clone()))
//!     .timer(timer.clone())
//!     .pool_timer(timer)
//!     .build::<_, String>(Connector::new(platform));
//! let response = client.get("https://node.example/status".parse()?).await?;
//! # Ok(()) }
//! ```
//!
//! In wasm, hyper's pool, timers and HTTP/2 cannot run, as they read std's clock. There, give what
//! [`Connector::connect`] returns to `hyper::client::conn::http1`.

mod connector;
mod io;
#[cfg(not(target_family = "wasm"))]
mod timer;

pub use connector::Connector;
pub use io::Io;
use platform_core::Spawn;
#[cfg(not(target_family = "wasm"))]
pub use timer::Timer;

/// Runs hyper's and tonic's tasks on a platform.
#[derive(Clone, Debug)]
pub struct Executor<P>(P);

impl<P: Spawn> Executor<P> {
    /// Spawns on `platform`.
    pub fn new(platform: P) -> Self {
        Self(platform)
    }
}

impl<P: Spawn, F: Future + Send + 'static> hyper::rt::Executor<F> for Executor<P> {
    fn execute(&self, task: F) {
        self.0.spawn("hyper", async { drop(task.await) });
    }
}
