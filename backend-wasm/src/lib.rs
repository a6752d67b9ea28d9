//! The light-client platform inside a WebAssembly module.
//!
//! Build a `cdylib` for `wasm32-unknown-unknown`, and run it with the JavaScript host in this
//! crate's `js` folder: in Node, Deno, Bun, a page or a worker. `docs/wasm.md` is the guide.
//!
//! ```
//! use backend_wasm::WasmPlatform;
//! use platform_core::{Address, AddressError, DialOptions, prelude::*};
//!
//! backend_wasm::import! {
//!     from "app";
//!     fn on_bytes(bytes: &[u8]);
//! }
//!
//! backend_wasm::export! {
//!     /// In JavaScript: `client.call("listen", "wss://node.example")`.
//!     fn listen(address: String) -> Result<(), AddressError> {
//!         let address: Address = address.parse()?;
//!         let platform = WasmPlatform::new();
//!         let connect = platform.connect_stream(&address, DialOptions::default());
//!         platform.spawn("listen", async move {
//!             let Ok(mut stream) = connect.await else { return };
//!             while let Ok(Some(bytes)) = stream.fill(1).await {
//!                 on_bytes(bytes);
//!                 let read = bytes.len();
//!                 stream.consume(read).expect("these bytes are unread");
//!             }
//!         });
//!         Ok(())
//!     }
//! }
//! # fn main() { assert!(listen("node.example".into()).is_err()); }
//! ```
//!
//! Records of the `log` crate and panic messages reach the host with no set-up. The crate also
//! builds for other targets, where anything that needs the host panics.

mod abi;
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
mod macros;
mod platform;
mod settings;
mod socket;
mod stream;
mod time;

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
        embed::{Answer, Argument, MAX_ARGUMENTS, Passed, Returned, pass, take},
        exports::{platform_event, platform_run, platform_start, platform_version},
    };
}
