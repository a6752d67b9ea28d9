//! The faults in force. They are kept by host, so that one host's faults cost the others nothing.

use std::{sync::Arc, time::Duration};

use super::{
    fault::{Effect, Fault, Kind, Partition},
    host::HostId,
    time::Nanos,
};

/// The wall clock at the start of a run: 2030-01-01, 00:00 UTC.
const START_OF_WALL_CLOCK: Duration = Duration::from_secs(1_893_456_000);

/// A fault that was injected twice is here twice. A host that never had one may have no entry.
#[derive(Default)]
pub(crate) struct Faults {
    effects: ByHost<Effect>,
    /// Each is listed for every host on either side.
    partitions: ByHost<Arc<Partition>>,
}

struct ByHost<T>(Vec<Vec<T>>);

impl<T> Default for ByHost<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: PartialEq> ByHost<T> {
    #[inline(always)]
    fn of(&self, host: HostId) -> &[T] {
        self.0.get(host).map_or(&[], Vec::as_slice)
    }

    fn add(&mut self, host: HostId, item: T) {
        if self.0.len() <= host {
            self.0.resize_with(host + 1, Vec::new);
        }
        self.0[host].push(item);
    }

    fn remove(&mut self, host: HostId, item: &T) -> bool {
        let place = self.of(host).iter().position(|other| other == item);
        place.map(|place| self.0[host].swap_remove(place)).is_some()
    }
}

impl Faults {
    pub(crate) fn add(&mut self, fault: &Fault) {
        match &fault.kind {
            Kind::At(host, effect) => self.effects.add(*host, *effect),
            Kind::Between(partition) => {
                for &host in partition.sides.iter().flatten() {
                    self.partitions.add(host, partition.clone());
                }
            }
        }
    }

    /// Says whether it was in force.
    pub(crate) fn remove(&mut self, fault: &Fault) -> bool {
        match &fault.kind {
            Kind::At(host, effect) => self.effects.remove(*host, effect),
            Kind::Between(partition) => {
                let mut hosts = partition.sides.iter().flatten();
                hosts.all(|&host| self.partitions.remove(host, partition))
            }
        }
    }

    #[inline(always)]
    fn has(&self, host: HostId, effect: Effect) -> bool {
        self.effects.of(host).contains(&effect)
    }

    pub(crate) fn is_down(&self, host: HostId) -> bool {
        self.has(host, Effect::Crash)
    }

    #[inline(always)]
    pub(crate) fn is_suspended(&self, host: HostId) -> bool {
        self.has(host, Effect::Suspend)
    }

    pub(crate) fn refuses(&self, host: HostId) -> bool {
        self.has(host, Effect::Refuse)
    }

    pub(crate) fn can_look_up(&self, host: HostId) -> bool {
        let effects = [Effect::FailLookUps, Effect::BlackHole, Effect::Crash];
        !effects.into_iter().any(|effect| self.has(host, effect))
    }

    /// Whether there has never been a fault, which spares a packet all other questions.
    #[inline(always)]
    pub(crate) fn is_unused(&self) -> bool {
        self.effects.0.is_empty() && self.partitions.0.is_empty()
    }

    /// Whether packets are stopped in this direction.
    pub(crate) fn is_cut(&self, from: HostId, to: HostId) -> bool {
        let either = |effect| self.has(from, effect) || self.has(to, effect);
        // Both hosts list a partition between them, so the shorter list is enough.
        let lists = [from, to].map(|host| self.partitions.of(host));
        let partitions = std::cmp::min_by_key(lists[0], lists[1], |list| list.len());
        either(Effect::Crash)
            || (from != to && either(Effect::BlackHole))
            || partitions.iter().any(|partition| partition.stops(from, to))
    }

    /// The most that lags add to the delay of a packet between two hosts.
    pub(crate) fn lag(&self, from: HostId, to: HostId) -> Duration {
        let effects = self.effects.of(from).iter().chain(self.effects.of(to));
        effects.fold(Duration::ZERO, |sum, effect| match effect {
            Effect::Lag(most) if from != to => sum.saturating_add(*most),
            _ => sum,
        })
    }

    /// The wall clock of a host, or the true one.
    pub(crate) fn unix_time(&self, now: Nanos, host: Option<HostId>) -> Duration {
        let mut time = START_OF_WALL_CLOCK + Duration::from_nanos(now);
        let mut behind = Duration::ZERO;
        for effect in host.map_or(&[][..], |host| self.effects.of(host)) {
            match *effect {
                Effect::ClockAhead(by) => time = time.saturating_add(by),
                Effect::ClockBehind(by) => behind = behind.saturating_add(by),
                _ => {}
            }
        }
        time.saturating_sub(behind)
    }
}
