//! Whom to wake when a shared transport needs a poll.
//!
//! All the handles that wait are woken, unless the [fallback timer](super::fallback) is running. Then
//! only those that polled last are.

use alloc::{collections::BTreeMap, sync::Arc, task::Wake};
use core::{
    ops::Bound::{self, Excluded, Unbounded},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    task::Waker,
};

use super::{Handle, lock::Lock};

/// How many of the handles that polled last are remembered.
const LATEST: usize = 4;

/// A waker is never woken or dropped under a lock: that may drop its task, and so a handle.
pub(super) struct Waiters {
    table: Lock<Table>,
    /// The transport or a timer has asked to be polled.
    due: AtomicBool,
    /// The machine is locked, and its holder will look at `due` when it lets go.
    held: AtomicBool,
    /// The fallback timer is running.
    has_fallback: AtomicBool,
}

struct Table {
    wakers: BTreeMap<Handle, Waker>,
    /// The handles that polled last, the latest first.
    latest: [Handle; LATEST],
}

impl Waiters {
    pub(super) fn new() -> Self {
        Self {
            table: Lock::new(Table {
                wakers: BTreeMap::new(),
                latest: [Handle::Connection; LATEST],
            }),
            due: AtomicBool::new(true),
            held: AtomicBool::new(false),
            has_fallback: AtomicBool::new(false),
        }
    }

    pub(super) fn add(&self, handle: Handle, waker: &Waker) {
        let mut table = self.table.lock();
        let place = table.latest.iter().position(|known| *known == handle);
        table.latest[..=place.unwrap_or(LATEST - 1)].rotate_right(1);
        table.latest[0] = handle;
        let replaced = table.wakers.insert(handle, waker.clone());
        drop(table);
        drop(replaced);
    }

    pub(super) fn take(&self, handle: Handle) -> Option<Waker> {
        self.table.lock().wakers.remove(&handle)
    }

    /// Says whether it was waiting.
    pub(super) fn wake_one(&self, handle: Handle) -> bool {
        self.take(handle).map(Waker::wake).is_some()
    }

    pub(super) fn set_due(&self) {
        self.due.store(true, SeqCst);
    }

    /// Puts off wake-ups until [`let_go`](Self::let_go), and says whether a poll was due.
    pub(super) fn hold(&self) -> bool {
        self.held.store(true, SeqCst);
        self.due.swap(false, SeqCst)
    }

    pub(super) fn let_go(&self, guard: impl Sized) {
        self.held.store(false, SeqCst);
        drop(guard);
        self.wake_if_due();
    }

    pub(super) fn count(&self) -> usize {
        self.table.lock().wakers.len()
    }

    pub(super) fn has_fallback(&self) -> bool {
        self.has_fallback.load(SeqCst)
    }

    pub(super) fn start_fallback(&self) {
        self.has_fallback.store(true, SeqCst);
    }

    pub(super) fn end_fallback(&self) {
        self.has_fallback.store(false, SeqCst);
        self.wake_if_due();
    }

    fn wake_if_due(&self) {
        if !self.due.load(SeqCst) || self.held.load(SeqCst) {
            return;
        }
        if !(self.has_fallback() && self.wake_latest()) {
            self.wake_all();
        }
    }

    /// The connection's handle is among them, since most clients always wait on it.
    fn wake_latest(&self) -> bool {
        let latest = self.table.lock().latest;
        let handles = latest.into_iter().chain([Handle::Connection]);
        handles.filter(|handle| self.wake_one(*handle)).count() > 0
    }

    /// Takes the wakers one by one, so that the map keeps its memory for the next wait.
    fn wake_all(&self) {
        let mut after = Unbounded;
        while let Some(handle) = self.first(after) {
            self.wake_one(handle);
            after = Excluded(handle);
        }
    }

    fn first(&self, after: Bound<Handle>) -> Option<Handle> {
        let table = self.table.lock();
        Some(*table.wakers.range((after, Unbounded)).next()?.0)
    }
}

impl Wake for Waiters {
    fn wake(self: Arc<Self>) {
        self.set_due();
        self.wake_if_due();
    }
}
