//! The light-client platform inside a WebAssembly module.
//!
//! Build a `cdylib` for `wasm32-unknown-unknown`, and run it with the JavaScript package
//! `backend-wasm-host`: in Node, Deno, Bun, a page or a worker. `docs/start-web.md` is the guide.
//!
//! | To | Use |
//! | --- | --- |
//! | Get the [`Platform`](platform_core::Platform) | [`WasmPlatform::new`] |
//! | Let JavaScript call a function, or await it | [`export!`] |
//! | Call JavaScript | [`import!`] |
//! | Run a task that is not `Send` | [`spawn_local`] |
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
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `lifecycle` (default) | `counts`, `network_changed`, `shutdown`, and the log's debug events |
//! | `stream` (default) | A function of `export!` can give a `futures::Stream`. |
//! | `wasm-bindgen` | The module reaches its host through wasm-bindgen's glue, and is started with `startBindgen`. |

mod embed;
mod executor;
mod host;
mod net;
mod platform;
mod time;

pub use executor::spawn_local;
pub use host::buffer::{BufferError, HostBuffer};
pub use net::WasmStream;
pub use net::connection::WasmConnection;
pub use platform::WasmPlatform;

/// The futures that [`WasmPlatform`] returns.
pub mod future {
    pub use crate::{
        net::{connection::ConnectMultistream, dial::ConnectStream},
        time::Sleep,
    };
}

/// For the macros, and not part of the API.
#[doc(hidden)]
pub mod __private {
    #[cfg(not(target_family = "wasm"))]
    pub use crate::host::abi::no_host;
    pub use crate::{
        embed::{Answer, Argument, MAX_ARGUMENTS, Passed, pass, reply::Outcome, take},
        host::exports::{
            platform_event, platform_run, platform_start, platform_stop, platform_version,
        },
    };
}
