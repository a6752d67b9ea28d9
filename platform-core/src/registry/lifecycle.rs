//! The `lifecycle` feature: counts, the log, a network change and shutdown.
//!
//! Without the feature, `no_lifecycle.rs` takes the place of this module.

pub(crate) mod counts;
pub(super) mod events;
mod member;
pub(crate) mod shutdown;

use alloc::vec::Vec;
use core::{
    mem,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    task::Waker,
};

use self::counts::Counts;
pub(crate) use self::member::Member;
use super::Registry;
use crate::Instant;

/// The part of a registry that every poll reads, and so has no lock.
#[derive(Default)]
pub(super) struct Signals {
    epoch: AtomicUsize,
    is_shutting_down: AtomicBool,
}

/// The part of a registry that is under its lock.
#[derive(Default)]
pub(super) struct Members {
    counts: Counts,
    /// One for each member, with the waker that last polled it.
    slots: Vec<Slot>,
    /// The head of the list of vacant slots, which ends past the last slot.
    vacant: usize,
    /// The shutdowns that wait for tasks to end.
    waiting: Vec<Waker>,
    /// The end of a shutdown's grace, until the streams have been cut.
    grace_ends: Option<Instant>,
}

#[derive(Default)]
struct Slot {
    waker: Option<Waker>,
    next_vacant: usize,
}

impl Members {
    fn take_slot(&mut self) -> usize {
        let slot = self.vacant;
        match self.slots.get(slot) {
            Some(vacant) => self.vacant = vacant.next_vacant,
            None => {
                self.slots.push(Slot::default());
                self.vacant += 1;
            }
        }
        slot
    }

    fn free_slot(&mut self, index: usize) -> Option<Waker> {
        let slot = self.slots.get_mut(index)?;
        slot.next_vacant = mem::replace(&mut self.vacant, index);
        slot.waker.take()
    }
}

impl Registry {
    fn with_members<T>(&self, act: impl FnOnce(&mut Members) -> T) -> T {
        self.0.with(|state| act(&mut state.members))
    }

    #[inline]
    pub(super) fn epoch(&self) -> usize {
        self.0.signals().epoch.load(SeqCst)
    }

    fn is_shutting_down(&self) -> bool {
        self.0.signals().is_shutting_down.load(SeqCst)
    }

    pub(crate) fn counts(&self) -> Counts {
        self.with_members(|members| members.counts.clone())
    }

    pub(crate) fn network_changed(&self) {
        events::network_changed();
        self.cut_all();
    }

    fn begin_shutdown(&self, grace_ends: Instant) {
        events::shutting_down();
        self.with_members(|members| {
            members.grace_ends.get_or_insert(grace_ends);
        });
        self.0.signals().is_shutting_down.store(true, SeqCst);
        self.wake_all();
    }

    /// Gives up all that is still open.
    fn end_grace(&self) {
        self.with_members(|members| members.grace_ends = None);
        self.cut_all();
    }

    /// Makes every ticket stale.
    fn cut_all(&self) {
        self.0.signals().epoch.fetch_add(1, SeqCst);
        self.wake_all();
    }

    fn wake_all(&self) {
        let wakers: Vec<_> = self.with_members(|members| {
            let wakers = members.slots.iter().filter_map(|slot| slot.waker.clone());
            wakers.collect()
        });
        wakers.into_iter().for_each(Waker::wake);
    }
}
