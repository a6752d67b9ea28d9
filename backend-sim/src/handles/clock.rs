//! Virtual time (rule 20).

use std::{
    fmt,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use platform_core::{Clock, Instant, future::YieldNow};

use super::sim::Sim;
use crate::state::{
    agenda::Due,
    host::HostId,
    time::{Nanos, Slot, nanos},
    world::Shared,
};

/// A timer in virtual time. Dropping it frees it.
#[must_use = "futures do nothing unless polled"]
pub struct Sleep {
    shared: Shared,
    deadline: Nanos,
    slot: Option<Slot>,
    /// The key of the connection whose keep-alive it times.
    keeps_alive: Option<usize>,
    /// The host whose suspension it waits out.
    host: Option<HostId>,
}

impl Sleep {
    pub(super) fn on(mut self, host: HostId) -> Self {
        self.host = Some(host);
        self
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        let (_replaced, poll) = this.shared.with(|world| {
            // The agenda has let go of all that is due.
            this.slot.take_if(|_| world.agenda.now >= this.deadline);
            let replaced = world.agenda.cancel(&mut this.slot);
            if world.agenda.now >= this.deadline {
                if (this.host).is_some_and(|host| world.holds_up(host, cx.waker())) {
                    return (replaced, Poll::Pending);
                }
                return (replaced, Poll::Ready(()));
            }
            let waiter = world.wakers.waiter(cx.waker());
            let wake = match this.keeps_alive {
                Some(key) => Due::KeepAlive(key, waiter),
                None => Due::Wake(waiter),
            };
            this.slot = world.agenda.enter(this.deadline, wake);
            (replaced, Poll::Pending)
        });
        poll
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        if self.slot.is_some() {
            self.shared.with(|w| w.agenda.cancel(&mut self.slot));
        }
    }
}

impl fmt::Debug for Sleep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sleep({:?})", Duration::from_nanos(self.deadline))
    }
}

/// The true clock, which no fault moves. It is for the test's own waits.
impl Clock for Sim {
    type Sleep = Sleep;
    type Yield = YieldNow;

    fn now(&self) -> Instant {
        Instant::from_origin(Duration::from_nanos(self.0.with(|w| w.agenda.now)))
    }

    fn unix_time(&self) -> Duration {
        self.0
            .with(|world| world.faults.unix_time(world.agenda.now, None))
    }

    fn sleep_until(&self, deadline: Instant) -> Sleep {
        // A real clock never stands still, and a loop that waits for `now > deadline` counts on it.
        let tick = Nanos::from(deadline == self.now());
        Sleep {
            shared: self.0.clone(),
            deadline: nanos(deadline.since_origin()).saturating_add(tick),
            slot: None,
            keeps_alive: None,
            host: None,
        }
    }

    fn yield_now(&self) -> YieldNow {
        YieldNow::default()
    }
}

/// The true clock for the WebSocket of one connection, whose timers must not hide a deadlock.
pub(crate) struct KeepAliveClock {
    pub(crate) sim: Sim,
    pub(crate) host: HostId,
    pub(crate) connection: usize,
}

impl Clock for KeepAliveClock {
    type Sleep = Sleep;
    type Yield = YieldNow;

    fn now(&self) -> Instant {
        self.sim.now()
    }

    fn unix_time(&self) -> Duration {
        self.sim.unix_time()
    }

    fn sleep_until(&self, deadline: Instant) -> Sleep {
        let mut sleep = self.sim.sleep_until(deadline).on(self.host);
        sleep.keeps_alive = Some(self.connection);
        sleep
    }

    fn yield_now(&self) -> YieldNow {
        self.sim.yield_now()
    }
}
