//! Whom to wake when a shared transport needs a poll.
//!
//! Any handle will do, but its task may have given up its wait, and nothing tells us so. So all are
//! woken, unless there is a crowd. Then only the latest few are, while a [`Watch`] stands by to wake
//! the rest if none of those comes.

use alloc::{collections::BTreeMap, sync::Arc, task::Wake};
use core::{
    ops::Bound::{self, Excluded, Unbounded},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    task::Waker,
    time::Duration,
};

use super::{Handle, lock::Lock};

const CROWD: usize = 32;
const LATEST: usize = 4;
/// Several times the cost of waking a task. The crowd is woken at most once for each watch, so that
/// takes a small share of the time however large it is.
const WATCH_PER_WAITER: Duration = Duration::from_micros(50);

/// A waker is never woken or dropped under a lock: that may drop its task, and so a handle.
pub(super) struct Waiters {
    table: Lock<Table>,
    /// The transport or a timer has asked to be polled.
    due: AtomicBool,
    /// The machine is locked, and its holder will look at `due` when it lets go.
    held: AtomicBool,
    watched: AtomicBool,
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
            watched: AtomicBool::new(false),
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
        self.rouse();
    }

    pub(super) fn is_watched(&self) -> bool {
        self.watched.load(SeqCst)
    }

    /// How long a watch should last, if there is a crowd.
    pub(super) fn watch_length(&self) -> Option<Duration> {
        let count = self.table.lock().wakers.len();
        (count >= CROWD).then(|| WATCH_PER_WAITER * count as u32)
    }

    fn rouse(&self) {
        if !self.due.load(SeqCst) || self.held.load(SeqCst) {
            return;
        }
        if !(self.is_watched() && self.wake_latest()) {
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
        self.rouse();
    }
}

/// The waker of a timer. Until that fires, it is safe to wake only a few of the waiters.
pub(super) struct Watch(Arc<Waiters>);

impl Watch {
    pub(super) fn start(waiters: &Arc<Waiters>) -> Waker {
        waiters.watched.store(true, SeqCst);
        Arc::new(Self(waiters.clone())).into()
    }
}

impl Wake for Watch {
    fn wake(self: Arc<Self>) {
        self.0.watched.store(false, SeqCst);
        self.0.rouse();
    }
}
