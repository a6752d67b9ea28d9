//! The data of a simulation. `world` gathers all of it behind one lock, and no other file here knows
//! of the world.

pub(crate) mod agenda;
pub(crate) mod command;
pub(crate) mod connection;
pub(crate) mod error;
pub(crate) mod event;
pub(crate) mod fault;
pub(crate) mod history;
pub(crate) mod host;
pub(crate) mod in_force;
pub(crate) mod link;
pub(crate) mod ports;
pub(crate) mod queue;
pub(crate) mod random;
#[cfg(feature = "tokio")]
pub(crate) mod runtime;
pub(crate) mod thread;
pub(crate) mod time;
pub(crate) mod trace;
pub(crate) mod wakers;
pub(crate) mod world;
