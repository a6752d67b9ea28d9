//! The alloy adapter's checks against anvil, for any platform, and a node for the simulator.

mod calls;
mod job;
#[cfg(not(target_family = "wasm"))]
pub mod node;
mod outages;
#[cfg(target_family = "wasm")]
mod wasm;

pub use job::Job;
