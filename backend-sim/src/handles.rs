//! What a test holds: the simulation, its clock, its hosts and their faults.

pub(crate) mod clock;
mod fault;
mod hosts;
mod lives;
pub(crate) mod platform;
mod replay;
pub(crate) mod run;
pub(crate) mod sim;
#[cfg(feature = "tokio")]
mod tokio;
