//! The boundary with the JavaScript host: what the module imports and exports, and the events,
//! handles and settings that cross it.

pub(crate) mod abi;
#[cfg(all(target_family = "wasm", feature = "wasm-bindgen"))]
pub(crate) mod bindgen;
pub(crate) mod buffer;
pub(crate) mod diagnostics;
pub(crate) mod event;
pub(crate) mod exports;
pub(crate) mod handle;
pub(crate) mod settings;
