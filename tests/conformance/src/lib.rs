//! Holds a backend to the rules of `docs/contract.md`, against a real peer on loopback.

mod backend;
mod cases;
mod check;
mod erased;
mod lab;
#[cfg(not(target_family = "wasm"))]
pub mod native;
mod pair;
mod registry;
mod report;
mod rules;
mod run;
mod wakes;

pub use backend::{Backend, Capability, Deviation};
pub use platform_peer::{self as peer, Transport};
pub use registry::{Trial, trials};
pub use report::{Outcome, Report};
pub use rules::{RULES, Rule};
