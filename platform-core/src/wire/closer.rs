//! What a platform lends its streams so that they can end by themselves (rules 11 and 14).

use alloc::boxed::Box;
use core::{fmt, pin::Pin};

use crate::{Clock, Instant, Ticket};

pub(super) type Task = Pin<Box<dyn Future<Output = ()> + Send>>;

/// A platform's clock, by which `close` gives up, and its executor, on which a dropped stream delivers
/// what is left. A backend gives one to each stream, with [`with_closer`](super::Buffered::with_closer).
///
/// A live stream uses neither. The closer also enters its stream in the platform's
/// [`Registry`](crate::Registry).
pub struct Closer {
    services: Box<dyn Services>,
    pub(super) ticket: Ticket,
}

/// A clock and an executor, without their types.
trait Services: Send + Sync {
    fn now(&self) -> Instant;
    fn sleep_until(&self, deadline: Instant) -> Task;
    fn spawn(&self, task: Task);
    fn duplicate(&self) -> Box<dyn Services>;
}

#[derive(Clone)]
struct Parts<P> {
    platform: P,
    spawn: fn(&P, &str, Task),
}

impl<P: Clock<Sleep: Send> + Clone + Send + Sync + 'static> Services for Parts<P> {
    fn now(&self) -> Instant {
        self.platform.now()
    }

    fn sleep_until(&self, deadline: Instant) -> Task {
        Box::pin(self.platform.sleep_until(deadline))
    }

    fn spawn(&self, task: Task) {
        (self.spawn)(&self.platform, "linger", task);
    }

    fn duplicate(&self) -> Box<dyn Services> {
        Box::new(self.clone())
    }
}

impl Closer {
    /// For the streams of the dial that has `ticket`. Once dropped, each lingers as a task that is given
    /// to `spawn`, with `platform` and a name.
    ///
    /// `spawn` must not go through [`Registry::task`](crate::Registry::task), or a shutdown would stop
    /// those tasks with the client's.
    pub fn new<P>(platform: P, spawn: fn(&P, &str, Task), ticket: &Ticket) -> Self
    where
        P: Clock<Sleep: Send> + Clone + Send + Sync + 'static,
    {
        Self {
            services: Box::new(Parts { platform, spawn }),
            ticket: ticket.clone(),
        }
    }

    /// For a platform that cannot spawn. A dropped stream gives the system what it takes at once, and
    /// resets unless that was everything.
    pub fn without_spawn<C>(clock: C, ticket: &Ticket) -> Self
    where
        C: Clock<Sleep: Send> + Clone + Send + Sync + 'static,
    {
        Self::new(clock, |_, _, task| drop(task), ticket)
    }

    pub(super) fn now(&self) -> Instant {
        self.services.now()
    }

    pub(super) fn sleep_until(&self, deadline: Instant) -> Task {
        self.services.sleep_until(deadline)
    }

    /// Runs `task`, which holds `unsent` bytes, or drops it if there is no room for it.
    pub(super) fn spawn(&self, unsent: usize, task: Task) {
        if let Some(member) = self.ticket.linger(unsent) {
            self.services.spawn(Box::pin(async move {
                task.await;
                drop(member);
            }));
        }
    }
}

impl Clone for Closer {
    fn clone(&self) -> Self {
        Self {
            services: self.services.duplicate(),
            ticket: self.ticket.clone(),
        }
    }
}

impl fmt::Debug for Closer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Closer").finish_non_exhaustive()
    }
}
