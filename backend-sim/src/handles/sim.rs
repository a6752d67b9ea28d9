//! The test's handle: faults, limits and the seed.

use std::{fmt, time::Duration};

use crate::state::{
    agenda::Due,
    fault::Fault,
    host::HostId,
    link::Link,
    time::nanos,
    world::{Shared, World},
};

/// One simulation, as [`run`](crate::run) gives it to a test. It is cheap to clone, and is a
/// [`Clock`](platform_core::Clock).
#[derive(Clone)]
pub struct Sim(pub(crate) Shared);

impl Sim {
    /// Runs `act` if all the `hosts` are this run's, and otherwise has the run fail.
    pub(super) fn with_hosts<'a>(
        &self,
        hosts: impl IntoIterator<Item = (HostId, &'a str)>,
        act: impl FnOnce(&mut World),
    ) {
        self.0.with(|world| match world.check_hosts(hosts) {
            Ok(()) => act(world),
            Err(slip) => _ = world.slip.get_or_insert(slip),
        });
    }

    /// Sets the link between any two hosts that have none of their own.
    pub fn set_default_link(&self, link: Link) {
        self.0.with(|world| world.paths.default = link);
    }

    /// How many packets the links have [lost](Link::with_loss) so far.
    pub fn lost_packets(&self) -> u64 {
        self.0.with(|world| world.paths.lost)
    }

    /// Sets the simulated time at which the run fails if the test has not ended. The default is a week.
    pub fn set_time_limit(&self, limit: Duration) {
        self.0.with(|world| world.time_limit = limit);
    }

    /// Begins a fault now.
    pub fn inject(&self, fault: &Fault) {
        self.with_hosts(fault.hosts(), |world| world.inject(fault));
    }

    /// Ends a fault now, if it is in force. One that was injected twice must be healed twice.
    pub fn heal(&self, fault: &Fault) {
        self.with_hosts(fault.hosts(), |world| world.heal(fault));
    }

    /// Begins a fault `after` some time, and heals it when it has been `lasting` so long.
    pub fn schedule(&self, fault: &Fault, after: Duration, lasting: Duration) {
        self.with_hosts(fault.hosts(), |world| {
            world
                .agenda
                .enter_after(after, Due::Inject(fault.clone().into()));
            let end = after.saturating_add(lasting);
            world
                .agenda
                .enter_after(end, Due::Heal(fault.clone().into()));
        });
    }

    /// Schedules `count` of these faults, which the seed picks, at random moments `within` some time
    /// from now. Each lasts a random time up to `longest`, and all are healed by the end of `within`.
    pub fn scatter(&self, faults: &[Fault], count: usize, within: Duration, longest: Duration) {
        let up_to = |most: Duration| Duration::from_nanos(self.random(nanos(most)));
        for _ in 0..count {
            if let Some(fault) = faults.get(self.random(faults.len() as u64) as usize) {
                let lasting = up_to(longest.min(within));
                self.schedule(fault, up_to(within - lasting), lasting);
            }
        }
    }

    /// Schedules a stock mix of every kind of fault, on all hosts, and heals them all `within` some time.
    ///
    /// One begins about every 30 s, and lasts from half a second to two minutes. A sound client can recover
    /// from each: only a host with a [boot task](crate::SimPlatform::boot) crashes, and only one that has never
    /// listened changes network.
    pub fn mix_faults(&self, within: Duration) {
        self.0.with(|world| world.schedule_mix(within));
    }

    /// A number from the seed that is below `bound`, or zero if that is zero.
    pub fn random(&self, bound: u64) -> u64 {
        self.0.with(|world| world.random.below(bound))
    }

    /// Puts a line of the test's own in the trace, and so in its hash.
    pub fn note(&self, text: impl fmt::Display) {
        let text = text.to_string();
        self.0.with(|world| world.note(text));
    }
}

impl fmt::Debug for Sim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seed = self.0.with(|world| world.seed);
        f.debug_struct("Sim").field("seed", &seed).finish()
    }
}
