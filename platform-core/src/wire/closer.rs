//! What a platform lends its streams so that they can end by themselves (rules 11 and 14).

use alloc::boxed::Box;
use core::{fmt, pin::Pin};

use crate::{Clock, Instant};

pub(super) type Task = Pin<Box<dyn Future<Output = ()> + Send>>;

/// A platform's clock, by which `close` gives up, and its executor, on which a dropped stream delivers
/// what is left. A backend gives one to each stream, with [`with_closer`](super::Buffered::with_closer).
///
/// A live stream uses neither.
pub struct Closer(Box<dyn Services>);

/// A clock and an executor, without their types.
trait Services: Send + Sync {
    fn now(&self) -> Instant;
    fn sleep_until(&self, deadline: Instant) -> Task;
    fn spawn(&self, unsent: usize, task: Task);
    fn duplicate(&self) -> Closer;
}

#[derive(Clone)]
struct Parts<C, F> {
    clock: C,
    spawn: F,
}

impl<C, F> Services for Parts<C, F>
where
    C: Clock<Sleep: Send> + Clone + Send + Sync + 'static,
    F: Fn(&C, usize, Task) + Clone + Send + Sync + 'static,
{
    fn now(&self) -> Instant {
        self.clock.now()
    }

    fn sleep_until(&self, deadline: Instant) -> Task {
        Box::pin(self.clock.sleep_until(deadline))
    }

    fn spawn(&self, unsent: usize, task: Task) {
        (self.spawn)(&self.clock, unsent, task);
    }

    fn duplicate(&self) -> Closer {
        Closer(Box::new(self.clone()))
    }
}

impl Closer {
    /// Dropped streams linger as tasks of `platform`, within `budget`, which all its streams share.
    #[cfg(target_has_atomic = "ptr")]
    pub fn new<P>(platform: P, budget: super::LingerBudget) -> Self
    where
        P: Clock<Sleep: Send> + crate::Spawn + Clone + Send + Sync + 'static,
    {
        let spawn = move |platform: &P, unsent, task: Task| {
            if let Some(share) = budget.take(unsent) {
                platform.spawn("linger", async move {
                    task.await;
                    drop(share);
                });
            }
        };
        Self(Box::new(Parts {
            clock: platform,
            spawn,
        }))
    }

    /// For a platform that cannot spawn. A dropped stream gives the system what it takes at once, and
    /// resets unless that was everything.
    pub fn without_spawn<C>(clock: C) -> Self
    where
        C: Clock<Sleep: Send> + Clone + Send + Sync + 'static,
    {
        let spawn = |_: &C, _, task: Task| drop(task);
        Self(Box::new(Parts { clock, spawn }))
    }

    pub(super) fn now(&self) -> Instant {
        self.0.now()
    }

    pub(super) fn sleep_until(&self, deadline: Instant) -> Task {
        self.0.sleep_until(deadline)
    }

    /// Runs `task`, which holds `unsent` bytes, or drops it if there is no room for it.
    pub(super) fn spawn(&self, unsent: usize, task: Task) {
        self.0.spawn(unsent, task);
    }
}

impl Clone for Closer {
    fn clone(&self) -> Self {
        self.0.duplicate()
    }
}

impl fmt::Debug for Closer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Closer").finish_non_exhaustive()
    }
}
