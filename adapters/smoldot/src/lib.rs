//! Runs [smoldot-light](smoldot_light) on any [`Platform`](platform_core::Platform).
//!
//! [`SmoldotPlatform::new`] wraps a backend, and takes the place of smoldot's `DefaultPlatform`.
//! [`SmoldotPlatform::with_client`] sets the name that peers see. The crate's other types are what
//! smoldot's `PlatformRef` asks for, and a program need not name them.
//!
//! ```
//! use adapter_smoldot::SmoldotPlatform;
//! use backend_async_std::AsyncStdPlatform;
//! use platform_core::Policy;
//! use smoldot_light::platform::{ConnectionType, PlatformRef};
//!
//! // smoldot dials what peers advertise. To reach a node on this machine or network, leave the policy out.
//! let backend = AsyncStdPlatform::builder().policy(Policy::default().refuse_private()).build();
//! let platform = SmoldotPlatform::new(backend).with_client("my-wallet", "1.2.0");
//! let wss = ConnectionType::WebSocketDns { secure: true, remote_is_localhost: false };
//! assert!(platform.supports_connection_type(wss));
//!
//! let client: smoldot_light::Client<_> = smoldot_light::Client::new(platform);
//! ```
//!
//! The platform's limits and dial policy apply, smoldot's own tasks drive the sockets, and its log
//! goes to the [`log`] facade, as `message key=value`. `docs/libraries.md` is the guide.
//!
//! - smoldot must own the buffer that it parses, so a stream holds up to twice the read limit.
//! - A send limit below 1 KiB is raised to that, to fit smoldot's headers.
//! - A WebRTC peer may have 256 substreams open.
//! - Instants saturate, where smoldot's documentation asks for a panic.
//!
//! # Licence
//!
//! This crate's source is under MIT OR Apache-2.0, but it links smoldot, which is under
//! GPL-3.0-or-later with the Classpath exception. A program that uses this crate contains smoldot,
//! and must meet those terms. Of this project's other library crates, only `adapter-subxt` links
//! GPL code.

#![no_std]

extern crate alloc;

mod address;
mod connection;
mod platform;
mod stream;
mod tasks;

pub use connection::{Connection, NextSubstream};
pub use platform::SmoldotPlatform;
pub use stream::{Access, Stream, StreamError, Wait};
