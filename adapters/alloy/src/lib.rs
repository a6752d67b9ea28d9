//! An [alloy](https://docs.rs/alloy) provider on any platform, from a ws, wss, http or https URL.
//!
//! ```
//! use alloy_provider::Provider;
//!
//! async fn follow(platform: impl platform_core::Platform) -> Result<(), Box<dyn std::error::Error>> {
//!     let provider = adapter_alloy::connect(platform, "wss://node.example/v2/KEY").await?;
//!     println!("chain {}", provider.get_chain_id().await?);
//!     let mut blocks = provider.subscribe_blocks().await?;
//!     loop {
//!         println!("block {}", blocks.recv().await?.number);
//!     }
//! }
//! ```
//!
//! The platform's policy, proxy and roots apply. [`Connector`] adds a pin, headers and a keep-alive, and
//! gives the client that `ProviderBuilder` takes.
//!
//! alloy starts tasks of its own. So natively, call it inside a tokio runtime that has timers, and on the
//! simulator inside `SimPlatform::run_tokio`. In wasm it needs wasm-bindgen.
//!
//! # When a WebSocket is lost
//!
//! It is dialled again, after pauses that grow to 30 s, for as long as the provider lives.
//!
//! | What | Then |
//! | --- | --- |
//! | A call that has no answer yet | Fails with the cause. It is never sent twice, since the node may have acted on it. |
//! | A new call | Waits for the next dial, and fails if that does. If it is dropped or times out first, it is not sent. |
//! | A subscription | Is renewed, or closes if the node keeps refusing. The node does not repeat what was missed: [`Connector::on_state`] tells when to catch up. |

#![forbid(unsafe_code)]

mod connector;
mod error;
mod http;
mod timeout;
mod websocket;

use alloy_provider::RootProvider;
pub use connector::Connector;
pub use error::Error;
use platform_core::{ConnectError, Platform};
pub use websocket::State;

/// A provider with the defaults of [`Connector`]. A URL's `user:password@` becomes Basic authentication.
pub async fn connect(platform: impl Platform, url: &str) -> Result<RootProvider, ConnectError> {
    Connector::new(platform, url)?.provider().await
}
