//! Beginning and ending a fault.

use std::{mem, task::Waker};

use crate::state::{
    command::Command,
    fault::{Effect, Fault, Kind},
    host::HostId,
    world::World,
};

impl World {
    pub(crate) fn inject(&mut self, fault: &Fault) {
        self.note(format!("injected: {fault}"));
        match fault.kind {
            Kind::At(host, Effect::Reset) => return self.reset_connections(host),
            Kind::At(host, Effect::ForgetConnection) => return self.forget_connection(host),
            Kind::At(host, Effect::ChangeNetwork) => return self.change_network(host),
            Kind::At(host, Effect::Crash) => {
                self.hosts[host].crashes += 1;
                self.lose_sockets(host);
                // The task that drives it has it too, and shuts it down as it is dropped.
                #[cfg(feature = "tokio")]
                self.runtimes.remove(&host);
                self.command(Command::Kill(host));
            }
            _ => {}
        }
        self.faults.add(fault);
        self.review_after(fault);
    }

    pub(crate) fn heal(&mut self, fault: &Fault) {
        if !self.faults.remove(fault) {
            return;
        }
        self.note(format!("healed: {fault}"));
        match fault.kind {
            Kind::At(host, Effect::Crash) if !self.faults.is_down(host) => {
                self.command(Command::Restart(host));
            }
            Kind::At(host, Effect::Suspend) if !self.faults.is_suspended(host) => {
                for waiter in mem::take(&mut self.hosts[host].suspended) {
                    self.wakers.wake(&mut Some(waiter));
                }
            }
            _ => {}
        }
        self.review_after(fault);
    }

    /// Reviews only the connections that `fault` can cut.
    fn review_after(&mut self, fault: &Fault) {
        match &fault.kind {
            Kind::At(host, Effect::BlackHole | Effect::Crash | Effect::Suspend) => {
                self.review_cuts(*host);
            }
            Kind::At(..) => {}
            Kind::Between(partition) => {
                // Such a connection has an end on each side, so the side with fewer is enough.
                let count = |&host: &HostId| self.hosts[host].connections.len();
                let sides = partition.sides.iter();
                let fewer = sides.min_by_key(|side| side.iter().map(count).sum::<usize>());
                for &host in fewer.into_iter().flatten() {
                    self.review_cuts(host);
                }
            }
        }
    }

    /// Whether `host` is suspended. If it is, `waker` is woken when it resumes.
    ///
    /// The executor stops the host's own tasks. This stops a client that the test's task awaits, at the
    /// host's timers and sockets.
    #[inline(always)]
    pub(crate) fn holds_up(&mut self, host: HostId, waker: &Waker) -> bool {
        let is_suspended = self.faults.is_suspended(host);
        if is_suspended {
            self.hosts[host].suspended.push(self.wakers.waiter(waker));
        }
        is_suspended
    }
}
