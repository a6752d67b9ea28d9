//! What a platform has open, so that it can be counted, reset and shut down (rules 31 to 33).

#[cfg(feature = "lifecycle")]
pub(crate) mod lifecycle;
#[cfg(not(feature = "lifecycle"))]
#[path = "registry/no_lifecycle.rs"]
mod lifecycle;
mod lingering;
mod shared;
pub(crate) mod task;

use core::{fmt, net::SocketAddr, time::Duration};

pub(crate) use self::lifecycle::Member;
use self::{lifecycle::events, shared::Shared};

/// The list of one platform's dials, streams, connections and tasks. Clones share it.
///
/// A backend keeps one, and gives it out in [`Network::registry`](crate::Network::registry). The core
/// enters each dial by itself. The backend enters the rest:
///
/// | For each | Call |
/// | --- | --- |
/// | Stream | [`Closer::new`](crate::wire::Closer::new), with the dial's [`Ticket`] |
/// | Connection | [`BoxedConnection::registered`](crate::BoxedConnection::registered), with the same |
/// | Task of the client's | [`task`](Self::task) |
#[derive(Clone, Default)]
pub struct Registry(Shared);

#[derive(Default)]
struct State {
    last_id: u64,
    lingering: lingering::Totals,
    #[cfg(feature = "lifecycle")]
    members: lifecycle::Members,
}

impl Registry {
    /// A new id, for a connection that no [`Dial`](crate::Dial) made, such as one that was accepted.
    pub fn ticket(&self) -> Ticket {
        let id = self.0.with(|state| {
            state.last_id += 1;
            state.last_id
        });
        Ticket {
            registry: self.clone(),
            id,
            #[cfg(feature = "lifecycle")]
            epoch: self.epoch(),
        }
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry").finish_non_exhaustive()
    }
}

/// One dial's place in a [`Registry`]. Its stream or connection, and the substreams, share it.
#[derive(Clone, Debug)]
pub struct Ticket {
    registry: Registry,
    id: u64,
    /// The registry's epoch when the dial began. A network change or a shutdown starts another.
    #[cfg(feature = "lifecycle")]
    epoch: usize,
}

impl Ticket {
    /// The number that the log and [`Details::id`](crate::Details::id) have.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Logs that a step of the dial, such as "the TLS handshake", has ended.
    pub fn log_step(&self, name: &str, took: Duration) {
        events::step(self.id, name, took);
    }

    /// Logs that the dial tries one of a name's addresses.
    pub fn log_attempt(&self, address: SocketAddr) {
        events::attempt(self.id, address);
    }
}
