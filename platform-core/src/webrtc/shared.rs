//! How handles in different tasks share one transport, with no task of its own (rules 1 and 3).
//!
//! The transport is only ever given one waker, which wakes every handle that is waiting. Waking
//! just one would not do: its task may have given up the wait, and nothing tells us so. The first
//! handle to be polled drives the transport, and the others find nothing due.

use alloc::{
    collections::BTreeMap,
    sync::{Arc, Weak},
    task::Wake,
};
use core::{
    fmt,
    ops::Bound::{self, Excluded, Unbounded},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    task::{Context, Waker},
};

use super::{
    DataChannels,
    lock::Lock,
    multiplexer::{Handle, Multiplexer},
};

/// A waker is never woken or dropped under a lock: that may drop its task, and so a handle.
struct Waiters {
    wakers: Lock<BTreeMap<Handle, Waker>>,
    /// The transport or a timer has asked to be polled.
    due: AtomicBool,
    /// The multiplexer is locked, and its holder will look at `due` when it lets go.
    deferred: AtomicBool,
}

impl Waiters {
    fn take(&self, handle: Handle) -> Option<Waker> {
        self.wakers.lock().remove(&handle)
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
        let wakers = self.wakers.lock();
        wakers
            .range((after, Unbounded))
            .next()
            .map(|(handle, _)| *handle)
    }

    fn wake_one(&self, handle: Handle) {
        if let Some(waker) = self.take(handle) {
            waker.wake();
        }
    }
}

impl Wake for Waiters {
    fn wake(self: Arc<Self>) {
        self.due.store(true, SeqCst);
        if !self.deferred.load(SeqCst) {
            self.wake_all();
        }
    }
}

pub(super) struct Shared<C: DataChannels> {
    multiplexer: Lock<Multiplexer<C>>,
    waiters: Arc<Waiters>,
    /// Wakes `waiters`.
    waker: Waker,
}

impl<C: DataChannels> Shared<C> {
    pub(super) fn new(multiplexer: Multiplexer<C>) -> Arc<Self> {
        let waiters = Arc::new(Waiters {
            wakers: Lock::new(BTreeMap::new()),
            due: AtomicBool::new(true),
            deferred: AtomicBool::new(false),
        });
        Arc::new(Self {
            multiplexer: Lock::new(multiplexer),
            waker: waiters.clone().into(),
            waiters,
        })
    }

    /// Runs `look` and drives nothing.
    pub(super) fn peek<T>(&self, look: impl FnOnce(&mut Multiplexer<C>) -> T) -> T {
        look(&mut self.multiplexer.lock())
    }

    /// Runs `act` on a multiplexer that is up to date, and at once does the work that it makes.
    pub(super) fn run<T>(&self, act: impl FnOnce(&mut Multiplexer<C>) -> T) -> T {
        let cx = &mut Context::from_waker(&self.waker);
        let mut multiplexer = self.multiplexer.lock();
        self.waiters.deferred.store(true, SeqCst);
        if self.waiters.due.swap(false, SeqCst) {
            multiplexer.drive(cx);
        }
        let result = act(&mut multiplexer);
        if multiplexer.has_work() {
            multiplexer.drive(cx);
        }
        let news = multiplexer.take_news();
        self.waiters.deferred.store(false, SeqCst);
        drop(multiplexer);

        if self.waiters.due.load(SeqCst) {
            self.waiters.wake_all();
        }
        for handle in news {
            self.waiters.wake_one(handle);
        }
        result
    }

    /// Like [`run`](Self::run), and wakes `cx` when `handle` may have something new to see.
    pub(super) fn poll<T>(
        &self,
        handle: Handle,
        cx: &Context<'_>,
        act: impl FnOnce(&mut Multiplexer<C>) -> T,
    ) -> T {
        let replaced = self
            .waiters
            .wakers
            .lock()
            .insert(handle, cx.waker().clone());
        drop(replaced);
        self.run(act)
    }

    /// Forgets a handle that is being dropped.
    pub(super) fn release(&self, handle: Handle) {
        drop(self.waiters.take(handle));
        self.run(|multiplexer| multiplexer.release(handle));
    }
}

/// Lets a backend whose events arrive by themselves, as in a browser, have them handled at once.
///
/// Then the connection's limits hold even while no handle is polled, and the backend needs no
/// queue of its own. A driver does not keep the connection alive.
pub struct Driver<C: DataChannels>(pub(super) Weak<Shared<C>>);

impl<C: DataChannels> Driver<C> {
    /// Polls [`DataChannels::poll_event`], and wakes the handles that have something new to see.
    pub fn drive(&self) {
        if let Some(shared) = self.0.upgrade() {
            shared.waiters.due.store(true, SeqCst);
            shared.run(|_| ());
        }
    }
}

impl<C: DataChannels> Clone for Driver<C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<C: DataChannels> fmt::Debug for Driver<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Driver").finish_non_exhaustive()
    }
}
