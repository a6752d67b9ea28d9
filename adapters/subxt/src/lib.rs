//! A light client for subxt: its [`RpcClientT`](subxt_rpcs::RpcClientT) over smoldot, on any
//! [`Platform`](platform_core::Platform).
//!
//! subxt's own light client has its platform built in. This one has the transports, policy, proxy
//! and roots of the platform that it is given.
//!
//! ```
//! use adapter_subxt::{LightClient, SmoldotPlatform};
//! use backend_async_std::AsyncStdPlatform;
//! use platform_core::Policy;
//! use subxt_rpcs::{RpcClient, rpc_params};
//!
//! async fn name(relay_spec: &str, parachain_spec: &str) -> Result<String, Box<dyn std::error::Error>> {
//!     // smoldot dials what peers advertise. To reach a node on this machine or network, leave the policy out.
//!     let backend = AsyncStdPlatform::builder().policy(Policy::default().refuse_private()).build();
//!     let relay = LightClient::relay_chain(SmoldotPlatform::new(backend), relay_spec)?;
//!     let rpc = RpcClient::new(relay.parachain(parachain_spec)?);
//!     Ok(rpc.request("chainSpec_v1_chainName", rpc_params![]).await?)
//! }
//! ```
//!
//! # WebAssembly
//!
//! There the program turns on one of subxt-rpcs's two features. `web` needs wasm-bindgen. `native`
//! does not, and needs a `custom` source for getrandom 0.2, which subxt-rpcs links.
//!
//! # Licence
//!
//! This crate's source is under MIT OR Apache-2.0, but it links smoldot, which is under
//! GPL-3.0-or-later with the Classpath exception. A program that uses this crate contains smoldot,
//! and must meet those terms.

mod chain;
mod client;
mod error;
mod message;
mod router;
mod subscription;

pub use adapter_smoldot::SmoldotPlatform;
pub use client::LightClient;
pub use error::ClientError;

/// A panic under one of these locks leaves nothing half done that a later call could trip on.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
