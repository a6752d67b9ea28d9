//! The cases that hold platform-http to `docs/http.md`, and the server that they run against.
//!
//! `tests/http` runs them on the native backends and the simulator, and `run.js` in JavaScript hosts.

mod cases;
mod lab;
#[cfg(not(target_family = "wasm"))]
pub mod peer;
#[cfg(target_family = "wasm")]
mod wasm;

pub use cases::{CASES, Case};
pub use lab::{Host, Route, Sites};

/// A prime, so that no buffer's size lines up with it and hides a repeated or swapped chunk.
const PERIOD: usize = 65_521;

/// The bytes that large bodies repeat.
static PATTERN: [u8; PERIOD] = {
    let (mut bytes, mut index) = ([0; PERIOD], 0);
    while index < PERIOD {
        bytes[index] = (index ^ (index >> 8)) as u8;
        index += 1;
    }
    bytes
};

fn pattern(length: usize) -> Vec<u8> {
    let mut bytes = PATTERN.repeat(length.div_ceil(PERIOD));
    bytes.truncate(length);
    bytes
}
