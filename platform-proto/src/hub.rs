//! How handles in different tasks share one transport, with no task of its own (rules 1 and 3).
//!
//! A backend writes a connection as a [`Machine`], and puts it in a [`Hub`]. The connection's handle
//! and each substream hold the hub, and reach the machine through [`Hub::poll`] and [`Hub::run`].
//! Whichever of them is polled drives the transport for all, and wakes those whose state changed.

mod fallback;
mod lock;
mod waiters;

use alloc::{sync::Arc, vec::Vec};
use core::{
    fmt,
    task::{Context, Waker},
};

use platform_core::{Clock, Instant};

use self::{fallback::Fallback, lock::Lock, waiters::Waiters};
use crate::Timer;

/// A handle that may be waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Handle {
    /// The connection's own.
    Connection,
    /// A substream, by the machine's number for it.
    Substream(u64),
}

/// A connection's state and transport. It keeps no clock, and no waker of any handle.
pub trait Machine {
    /// Exchanges a bounded amount with the transport, and has `cx` woken when there is more. It
    /// gives the time at which it must be called again even so.
    fn drive(&mut self, cx: &mut Context<'_>, now: Instant) -> Option<Instant>;

    /// Whether a handle has made work since the last [`drive`](Self::drive).
    fn has_work(&self) -> bool;

    /// The handles that have something new to see.
    fn take_changed(&mut self) -> Vec<Handle>;

    /// The handle is being dropped.
    fn release(&mut self, handle: Handle, now: Instant);
}

/// A [`Machine`] that whichever handle is polled drives for all of them.
pub struct Hub<M, C: Clock> {
    state: Lock<State<M, C>>,
    waiters: Arc<Waiters>,
    /// Wakes `waiters`. It is the only waker that the transport is given.
    waker: Waker,
}

struct State<M, C: Clock> {
    machine: M,
    clock: C,
    /// For the machine's deadline.
    timer: Timer<C::Sleep>,
    fallback: Fallback<C>,
}

impl<M: Machine, C: Clock> State<M, C> {
    fn drive(&mut self, waker: &Waker) {
        let cx = &mut Context::from_waker(waker);
        let Some(deadline) = self.machine.drive(cx, self.clock.now()) else {
            self.timer.clear();
            return;
        };
        if self.timer.poll_until(cx, &self.clock, deadline).is_ready() {
            waker.wake_by_ref();
        }
    }
}

impl<M: Machine, C: Clock> Hub<M, C> {
    /// Shares `machine`, whose deadlines go by `clock`.
    pub fn new(machine: M, clock: C) -> Arc<Self> {
        let waiters = Arc::new(Waiters::new());
        Arc::new(Self {
            state: Lock::new(State {
                machine,
                clock,
                timer: Timer::default(),
                fallback: Fallback::new(),
            }),
            waker: waiters.clone().into(),
            waiters,
        })
    }

    /// The time on its clock.
    pub fn now(&self) -> Instant {
        self.state.lock().clock.now()
    }

    /// Runs `look` and drives nothing.
    pub fn peek<T>(&self, look: impl FnOnce(&mut M) -> T) -> T {
        look(&mut self.state.lock().machine)
    }

    /// Runs `act` on a machine that is up to date, and at once does the work that it makes.
    pub fn run<T>(&self, act: impl FnOnce(&mut M) -> T) -> T {
        let mut state = self.state.lock();
        let was_due = self.waiters.hold();
        if was_due {
            state.drive(&self.waker);
        }
        let result = act(&mut state.machine);
        if state.machine.has_work() {
            state.drive(&self.waker);
        }
        if was_due || !self.waiters.has_fallback() {
            let state = &mut *state;
            state.fallback.renew(&state.clock, &self.waiters);
        }
        let changed = state.machine.take_changed();
        self.waiters.let_go(state);
        for handle in changed {
            self.waiters.wake_one(handle);
        }
        result
    }

    /// Like [`run`](Self::run), and wakes `cx` when `handle` may have something new to see.
    pub fn poll<T>(&self, handle: Handle, cx: &Context<'_>, act: impl FnOnce(&mut M) -> T) -> T {
        self.waiters.add(handle, cx.waker());
        self.run(act)
    }

    /// Drives the machine now, for a transport whose events arrive by themselves.
    pub fn drive(&self) {
        self.waiters.set_due();
        self.run(|_| ());
    }

    /// Forgets a handle that is being dropped.
    pub fn release(&self, handle: Handle) {
        drop(self.waiters.take(handle));
        let now = self.now();
        self.run(|machine| machine.release(handle, now));
    }
}

impl<M, C: Clock> fmt::Debug for Hub<M, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hub").finish_non_exhaustive()
    }
}
