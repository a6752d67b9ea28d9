//! A small Ethereum wallet on alloy. It follows the chain's head, and one account's balance.
//!
//! [`Wallet`] is all of its logic, and works on any [`Platform`](platform_core::Platform): `main.rs` makes it a
//! command, `web.rs` a page, and `tests/simulated.rs` a test in the simulator.

mod back_off;
mod input;
mod status;
mod wallet;
#[cfg(target_family = "wasm")]
pub mod web;

pub use status::{Connection, Head, Status};
pub use wallet::Wallet;
