//! A [jsonrpsee](https://docs.rs/jsonrpsee) client over a platform's WebSocket.
//!
//! [`connect`] takes a URL, and gives a [`Client`]. [`connect_with`] also takes headers, limits, a proxy,
//! and jsonrpsee's own [`ClientBuilder`].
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
//! all clients share. In wasm they need wasm-bindgen. On the simulator, call this inside
//! `SimPlatform::run_tokio`.

mod probe;
mod transport;

pub use jsonrpsee_core::client::{Client, ClientBuilder};
use platform_core::{Address, ConnectError, ConnectErrorKind, DialOptions, Need, Platform};

/// Dials a ws or wss URL or multiaddress. A URL's `user:password@` becomes Basic authentication.
///
/// Once the connection has ended, each call fails with an error that says why. Dropping the client
/// closes the socket in order. A server that has frozen or vanished is given up after about a minute.
/// jsonrpsee discards the calls that it had yet to pass on when the client is dropped.
pub async fn connect(platform: impl Platform, url: &str) -> Result<Client, ConnectError> {
    let (address, options) = DialOptions::from_url(url)?;
    connect_with(platform, &address, options, ClientBuilder::default()).await
}

/// Like [`connect`], with a dial's headers, limits, proxy and keep-alive, and jsonrpsee's settings.
///
/// The keep-alive works on every host: a browser, which cannot ping, calls the method `rpc.ping`, and takes
/// any answer. The builder's `enable_ws_ping` cannot be honoured,
/// and ends the connection with an error that says so.
/// In wasm, jsonrpsee ignores it. A reply can be as large as the limit `websocket_message`.
pub async fn connect_with(
    platform: impl Platform,
    address: &Address,
    mut options: DialOptions,
    builder: ClientBuilder,
) -> Result<Client, ConnectError> {
    let can_ping = (platform.honours(address.transport())).contains(Need::KeepAlive);
    let probe_times = options.keep_alive().filter(|_| !can_ping);
    if probe_times.is_some() {
        options = options.without_keep_alive();
    }
    let mut socket = platform.connect_messages(address, options).await?;
    if let Some(times) = probe_times {
        let set = socket.set_probe(platform.clone(), probe::request(), times);
        set.map_err(|error| ConnectError::new(ConnectErrorKind::Unsupported, error.to_string()))?;
    }
    let (sender, receiver) = transport::split(socket, platform, probe_times.is_some());

    #[cfg(not(target_arch = "wasm32"))]
    let client = async_compat::Compat::new(async { builder.build_with_tokio(sender, receiver) });
    #[cfg(target_arch = "wasm32")]
    let client = async { builder.build_with_wasm(sender, receiver) };
    Ok(client.await)
}
