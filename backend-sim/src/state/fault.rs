//! What can go wrong, and which faults are in force.

use std::{fmt, sync::Arc, time::Duration};

use super::{host::HostId, time::Nanos};

/// The wall clock at the start of a run: 2030-01-01, 00:00 UTC.
const START_OF_WALL_CLOCK: Duration = Duration::from_secs(1_893_456_000);

/// Something that goes wrong, from when it is [injected](crate::Sim::inject) until it is healed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub(crate) kind: Kind,
    description: Arc<str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Each side is sorted.
    Partition(Arc<[Vec<HostId>; 2]>),
    BlackHole(HostId),
    Refuse(HostId),
    Reset(HostId),
    Crash(HostId),
    FailLookUps(HostId),
    ClockAhead(HostId, Duration),
    ClockBehind(HostId, Duration),
}

impl Fault {
    pub(crate) fn new(kind: Kind, description: String) -> Self {
        let description = description.into();
        Self { kind, description }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

/// The faults in force. One that was injected twice is here twice.
#[derive(Default)]
pub(crate) struct Faults(Vec<Fault>);

impl Faults {
    pub(crate) fn add(&mut self, fault: &Fault) {
        self.0.push(fault.clone());
    }

    /// Says whether it was in force.
    pub(crate) fn remove(&mut self, fault: &Fault) -> bool {
        let place = self.0.iter().position(|other| other == fault);
        place.map(|place| self.0.remove(place)).is_some()
    }

    fn has(&self, kind: &Kind) -> bool {
        self.0.iter().any(|fault| fault.kind == *kind)
    }

    pub(crate) fn is_down(&self, host: HostId) -> bool {
        self.has(&Kind::Crash(host))
    }

    pub(crate) fn refuses(&self, host: HostId) -> bool {
        self.has(&Kind::Refuse(host))
    }

    pub(crate) fn can_look_up(&self, host: HostId) -> bool {
        let faults = [Kind::FailLookUps, Kind::BlackHole, Kind::Crash];
        !faults.iter().any(|kind| self.has(&kind(host)))
    }

    pub(crate) fn is_cut(&self, a: HostId, b: HostId) -> bool {
        self.0.iter().any(|fault| match &fault.kind {
            Kind::Partition(sides) => {
                let is_on = |side: usize, host| sides[side].binary_search(&host).is_ok();
                (is_on(0, a) && is_on(1, b)) || (is_on(0, b) && is_on(1, a))
            }
            Kind::BlackHole(host) => (a == *host) != (b == *host),
            Kind::Crash(host) => a == *host || b == *host,
            _ => false,
        })
    }

    /// The wall clock of a host, or the true one.
    pub(crate) fn unix_time(&self, now: Nanos, host: Option<HostId>) -> Duration {
        let mut time = START_OF_WALL_CLOCK + Duration::from_nanos(now);
        let mut behind = Duration::ZERO;
        for fault in &self.0 {
            match fault.kind {
                Kind::ClockAhead(at, by) if host == Some(at) => time = time.saturating_add(by),
                Kind::ClockBehind(at, by) if host == Some(at) => behind = behind.saturating_add(by),
                _ => {}
            }
        }
        time.saturating_sub(behind)
    }
}
