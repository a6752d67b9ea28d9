//! The functions that the host calls. Nothing else in the crate depends on this file.

#![allow(unsafe_code, reason = "for `no_mangle` alone")]

#[cfg(all(target_family = "wasm", feature = "wasm-bindgen"))]
mod link;

use crate::{
    embed, executor,
    host::{abi, diagnostics, event::Event, handle, settings},
};

// SAFETY, of each `no_mangle`: the prefix `platform_` is reserved for these symbols. They are public
// so that the code behind them counts as used on other targets too.

/// See `docs/wasm-abi.md`.
#[cfg_attr(target_family = "wasm", unsafe(no_mangle))]
pub extern "C" fn platform_version() -> u32 {
    abi::VERSION
}

/// See `docs/wasm-abi.md`.
#[cfg_attr(target_family = "wasm", unsafe(no_mangle))]
pub extern "C" fn platform_start() {
    diagnostics::install();
    if let Err(error) = settings::limits() {
        embed::refuse::<()>(&diagnostics::render(&error));
    }
}

/// See `docs/wasm-abi.md`.
#[cfg_attr(target_family = "wasm", unsafe(no_mangle))]
pub extern "C" fn platform_stop() -> u32 {
    executor::drop_tasks().into()
}

/// See `docs/wasm-abi.md`.
#[cfg_attr(target_family = "wasm", unsafe(no_mangle))]
pub extern "C" fn platform_run(budget: f64) -> u32 {
    executor::run(budget).into()
}

/// See `docs/wasm-abi.md`.
#[cfg_attr(target_family = "wasm", unsafe(no_mangle))]
pub extern "C" fn platform_event(
    handle: u32,
    event: u32,
    value: u32,
    code: u32,
    buffer: u32,
) -> u32 {
    let event = Event::decode(event, value, code, buffer);
    handle::deliver(handle, event) as u32
}
