//! What a platform has open, so that it can be counted, reset and shut down (rules 31 to 33).

#![cfg_attr(
    not(feature = "lifecycle"),
    allow(dead_code, reason = "dials and streams are not entered")
)]

pub(crate) mod counts;
mod events;
pub(crate) mod member;
mod shared;
#[cfg(feature = "lifecycle")]
pub(crate) mod shutdown;
pub(crate) mod task;
#[cfg(not(feature = "lifecycle"))]
mod unwatched;

use alloc::vec::Vec;
use core::{fmt, net::SocketAddr, task::Waker, time::Duration};

use self::{counts::Counts, shared::Shared};
use crate::{Reset, ResetKind};

/// The entry of a dial or a stream.
#[cfg(feature = "lifecycle")]
pub(crate) type Entry = member::Member;
#[cfg(not(feature = "lifecycle"))]
pub(crate) type Entry = unwatched::Unwatched;

/// Without the feature a registry only gives out ids and bounds the lingering streams. The code that
/// would count, log and wake is then dead, and a wasm module does not link it.
const IS_WATCHING: bool = cfg!(feature = "lifecycle");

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
    counts: Counts,
    last_id: u64,
    /// One for each member, with the waker that last polled it.
    slots: Vec<Slot>,
    /// The head of the list of vacant slots, which ends past the last slot.
    vacant: usize,
    /// What the lingering streams had yet to send when they were dropped.
    lingering_bytes: usize,
    /// The shutdowns that wait for tasks to end.
    waiting: Vec<Waker>,
}

#[derive(Default)]
struct Slot {
    waker: Option<Waker>,
    next_vacant: usize,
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
            epoch: self.0.epoch(),
        }
    }

    #[cfg(feature = "lifecycle")]
    pub(crate) fn counts(&self) -> Counts {
        self.0.with(|state| state.counts.clone())
    }

    #[cfg(feature = "lifecycle")]
    pub(crate) fn network_changed(&self) {
        events::network_changed();
        self.cut_all();
    }

    /// Makes every ticket stale.
    #[cfg(feature = "lifecycle")]
    fn cut_all(&self) {
        self.0.next_epoch();
        self.wake_all();
    }

    #[cfg(feature = "lifecycle")]
    fn wake_all(&self) {
        let wakers: Vec<_> = self.0.with(|state| {
            let wakers = state.slots.iter().filter_map(|slot| slot.waker.clone());
            wakers.collect()
        });
        wakers.into_iter().for_each(Waker::wake);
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

    fn is_stale(&self) -> bool {
        IS_WATCHING && self.registry.0.epoch() != self.epoch
    }

    /// The reset that a network change or a shutdown has caused since the dial began.
    fn check(&self) -> Result<(), Reset> {
        if !self.is_stale() {
            return Ok(());
        }
        let cause = if self.registry.0.is_shutting_down() {
            "the platform has shut down"
        } else {
            "the network has changed"
        };
        Err(Reset::new(ResetKind::ConnectionLost, cause))
    }
}
