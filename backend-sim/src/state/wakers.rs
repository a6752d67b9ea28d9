//! Who waits for something in the world, and how each is woken.

use std::{mem, task::Waker};

/// A key is used again, and a number is not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct TaskId {
    pub(crate) number: u64,
    pub(crate) key: usize,
}

pub(crate) enum Waiter {
    /// A task that gave its own waker. Waking it takes no lock, and counts no reference.
    Task(TaskId),
    /// A waker of the client's making, such as one of `FuturesUnordered`.
    Other(Waker),
}

/// The two addresses that tell one waker from another, while both are alive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct WakerId(usize, usize);

impl WakerId {
    pub(crate) fn of(waker: &Waker) -> Self {
        let table = std::ptr::from_ref(waker.vtable());
        Self(waker.data().addr(), table.addr())
    }
}

#[derive(Default)]
pub(crate) struct Wakers {
    /// The task that is being polled.
    pub(crate) polled: Option<(TaskId, WakerId)>,
    /// For the executor's next step.
    pub(crate) woken: Vec<TaskId>,
    /// Whether a waiter has been woken, even an absent one, or has been replaced.
    pub(crate) has_changed: bool,
    pub(crate) deferred: Deferred,
}

/// Waking or dropping a waker runs a stranger's code, which must wait until the lock is let go.
#[derive(Default)]
pub(crate) struct Deferred {
    to_wake: Vec<Waker>,
    to_drop: Vec<Waker>,
}

impl Deferred {
    pub(crate) fn take(&mut self) -> Option<Self> {
        (!self.to_wake.is_empty() || !self.to_drop.is_empty()).then(|| mem::take(self))
    }

    pub(crate) fn run(self) {
        self.to_wake.into_iter().for_each(Waker::wake);
    }
}

impl Wakers {
    fn task_of(&self, waker: &Waker) -> Option<TaskId> {
        let (task, own) = self.polled?;
        (own == WakerId::of(waker)).then_some(task)
    }

    pub(crate) fn waiter(&self, waker: &Waker) -> Waiter {
        (self.task_of(waker)).map_or_else(|| Waiter::Other(waker.clone()), Waiter::Task)
    }

    #[inline]
    pub(crate) fn wake(&mut self, place: &mut Option<Waiter>) {
        self.has_changed = true;
        match place.take() {
            Some(Waiter::Task(task)) => self.woken.push(task),
            Some(Waiter::Other(waker)) => self.deferred.to_wake.push(waker),
            None => {}
        }
    }

    #[inline]
    pub(crate) fn register(&mut self, place: &mut Option<Waiter>, waker: &Waker) {
        let is_there = match place {
            Some(Waiter::Task(task)) => self.task_of(waker) == Some(*task),
            Some(Waiter::Other(old)) => old.will_wake(waker),
            None => false,
        };
        if !is_there {
            self.forget(place);
            *place = Some(self.waiter(waker));
        }
    }

    #[inline]
    pub(crate) fn forget(&mut self, place: &mut Option<Waiter>) {
        self.has_changed |= place.is_some();
        if let Some(Waiter::Other(old)) = place.take() {
            self.deferred.to_drop.push(old);
        }
    }
}
