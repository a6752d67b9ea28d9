//! The light-client platform inside a WebAssembly module.
//!
//! Build a `cdylib` for `wasm32-unknown-unknown`, and run it with the JavaScript host in this
//! crate's `js` folder: in Node, Deno, Bun, a page or a worker. `docs/wasm.md` is the guide.
//!
//! ```
//! use backend_wasm::WasmPlatform;
//! use platform_core::{DialOptions, prelude::*};
//!
//! backend_wasm::export! {
//!     /// In JavaScript: `await callAsync(client, "greeting", "wss://node.example")`.
//!     async fn greeting(address: String) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
//!         let platform = WasmPlatform::new();
//!         let connect = platform.connect_stream(&address.parse()?, DialOptions::default());
//!         let mut stream = connect.await?;
//!         let greeting = stream.fill(1).await?.ok_or("the peer said nothing")?.to_vec();
//!         stream.close().await?;
//!         Ok(greeting)
//!     }
//! }
//! # fn main() {}
//! ```
//!
//! Records of the `log` crate and panic messages reach the host with no set-up. The crate also
//! builds for other targets, where anything that needs the host panics.

mod abi;
#[cfg(all(target_family = "wasm", feature = "wasm-bindgen"))]
mod bindgen;
mod buffer;
mod channels;
mod connection;
mod diagnostics;
mod dial;
mod embed;
mod event;
mod executor;
mod exports;
mod handle;
mod integer;
mod macros;
mod platform;
mod reply;
mod request;
mod settings;
mod socket;
mod stream;
mod time;
mod webtransport;

pub use buffer::{BufferError, HostBuffer};
pub use connection::WasmConnection;
pub use executor::spawn_local;
pub use platform::WasmPlatform;
pub use stream::WasmStream;

/// The futures that [`WasmPlatform`] returns.
pub mod future {
    pub use crate::{connection::ConnectMultistream, dial::ConnectStream, time::Sleep};
}

/// For the macros, and not part of the API.
#[doc(hidden)]
pub mod __private {
    #[cfg(not(target_family = "wasm"))]
    pub use crate::abi::no_host;
    pub use crate::{
        embed::{Answer, Argument, MAX_ARGUMENTS, Passed, pass, take},
        exports::{platform_event, platform_run, platform_start, platform_version},
        reply::Outcome,
    };
}
