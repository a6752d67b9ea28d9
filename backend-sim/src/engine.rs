//! What happens to the world: packets flow, faults come and go, and tasks run.
//!
//! Most files add methods to `World`. Each calls only those before it in this order: `flow`,
//! `listening`, `outage`, `arrival`, `faults`, `mix`, `roll_call`, `runtimes`, `executor`.

mod arrival;
pub(crate) mod executor;
mod faults;
mod flow;
mod listening;
mod mix;
mod outage;
pub(crate) mod panics;
mod roll_call;
#[cfg(feature = "tokio")]
mod runtimes;
