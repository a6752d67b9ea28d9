//! Keeps the hosts' tokio runtimes in step with the simulator.
//!
//! The only way to find a runtime's next timer moves its clock there for good. So one runtime alone can
//! seek: the one whose code ran last. The others are swept at intervals, which grow while they are idle.

use std::sync::Arc;

use crate::state::{
    runtime::HostRuntime,
    time::{Nanos, nanos},
    world::World,
};

/// What comes next when every task waits, and a runtime may have a timer.
pub(super) enum Next {
    /// A runtime's driver has been woken.
    Sweep,
    /// Time is to move as far towards this as that runtime's timers let it.
    Seek(Arc<HostRuntime>, Nanos),
    TimeIsUp,
}

impl World {
    /// A task of tokio's that is woken tells nobody, so this is asked before each step.
    #[inline(always)]
    pub(super) fn wake_runtimes(&self) {
        for runtime in self.runtimes.values() {
            if runtime.has_new_work() {
                runtime.driver.wake();
            }
        }
    }

    /// It gives `None` if no runtime can run.
    pub(super) fn next_for_runtimes(&self) -> Option<Next> {
        let awake = || {
            let all = self.runtimes.iter();
            all.filter_map(|(&host, runtime)| (!self.faults.is_suspended(host)).then_some(runtime))
        };
        let seeker = awake().max_by_key(|runtime| runtime.last_ran())?;
        let (now, limit) = (self.agenda.now, nanos(self.time_limit));
        let (mut until, mut sweeps) = (self.agenda.next_time().unwrap_or(Nanos::MAX), false);
        for runtime in awake() {
            let is_due = if Arc::ptr_eq(runtime, seeker) {
                !runtime.is_swept(now)
            } else {
                until = until.min(runtime.next_sweep());
                runtime.next_sweep() <= now
            };
            if is_due {
                runtime.driver.wake();
                sweeps = true;
            }
        }
        Some(if sweeps {
            Next::Sweep
        } else if now >= limit && (until > now || now == Nanos::MAX) {
            Next::TimeIsUp
        } else {
            Next::Seek(seeker.clone(), until.min(limit).max(now))
        })
    }
}
