//! A [jsonrpsee](https://docs.rs/jsonrpsee) client over a platform's WebSocket.
//!
//! ```no_run
//! use jsonrpsee::{core::client::ClientT, rpc_params};
//!
//! # async fn ask() -> Result<(), Box<dyn std::error::Error>> {
//! let platform = backend_async_std::AsyncStdPlatform::default();
//! let client = adapter_jsonrpsee::connect(platform, "wss://node.example").await?;
//! let height: String = client.request("eth_blockNumber", rpc_params![]).await?;
//! # Ok(()) }
//! ```
//!
//! The [`Client`] is jsonrpsee's own, so subxt and others take it. jsonrpsee lets nobody choose where
//! its tasks run. Natively they run on the caller's tokio runtime, or without one on a thread that
//! all clients share. In wasm they need wasm-bindgen. So this does not run on the simulator.

mod transport;

pub use jsonrpsee_core::client::{Client, ClientBuilder};
use platform_core::{Address, ConnectError, DialOptions, Platform};

/// Dials a ws or wss URL or multiaddress. A URL's `user:password@` becomes Basic authentication.
///
/// Once the connection has ended, each call fails with an error that says why. Dropping the client
/// closes the socket in order.
pub async fn connect(platform: impl Platform, url: &str) -> Result<Client, ConnectError> {
    let (address, options) = DialOptions::from_url(url)?;
    connect_with(platform, &address, options, ClientBuilder::default()).await
}

/// Like [`connect`], with a dial's headers, limits, proxy and keep-alive, and jsonrpsee's settings.
///
/// For pings use [`DialOptions::with_keep_alive`]. The builder's `enable_ws_ping` cannot be honoured,
/// and ends the connection with an error that says so.
pub async fn connect_with(
    platform: impl Platform,
    address: &Address,
    options: DialOptions,
    builder: ClientBuilder,
) -> Result<Client, ConnectError> {
    let limits = options.limits.unwrap_or(platform.limits());
    let socket = platform.connect_messages(address, options).await?;
    let (sender, receiver) = transport::split(socket, platform, limits.connect_timeout());

    #[cfg(not(target_arch = "wasm32"))]
    let client = async_compat::Compat::new(async { builder.build_with_tokio(sender, receiver) });
    #[cfg(target_arch = "wasm32")]
    let client = async { builder.build_with_wasm(sender, receiver) };
    Ok(client.await)
}
