//! What can go wrong, and what that does to the world.

use std::{fmt, sync::Arc, time::Duration};

use crate::{
    SimPlatform,
    executor::Command,
    world::{HostId, World},
};

/// The wall clock at the start of a run: 2030-01-01, 00:00 UTC.
const START_OF_WALL_CLOCK: Duration = Duration::from_secs(1_893_456_000);

/// Something that goes wrong, from when it is [injected](crate::Sim::inject) until it is healed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    kind: Kind,
    description: Arc<str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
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
    fn new(kind: Kind, description: String) -> Self {
        let description = description.into();
        Self { kind, description }
    }

    /// Nothing passes between the two groups of hosts, and neither is told.
    ///
    /// What was sent arrives after the healing. A stream whose bytes have been stuck for 15 minutes
    /// is reset, and so is a WebRTC connection that has been cut off for 30 s.
    pub fn partition<'a>(
        some: impl IntoIterator<Item = &'a SimPlatform>,
        others: impl IntoIterator<Item = &'a SimPlatform>,
    ) -> Self {
        let mut sides: [Vec<_>; 2] = [some.into_iter().collect(), others.into_iter().collect()];
        sides.iter_mut().for_each(|s| s.sort_by_key(|host| host.id));
        sides.sort_by_key(|side| side.first().map(|host| host.id));
        let [some, others] = sides.each_ref().map(|side| {
            let names: Vec<_> = side.iter().map(|host| host.name()).collect();
            names.join(", ")
        });
        let ids = sides.map(|side| side.iter().map(|host| host.id).collect());
        let description = format!("a partition of {some} from {others}");
        Self::new(Kind::Partition(ids.into()), description)
    }

    /// A [partition](Self::partition) of one host from all others. Its own look-ups fail too.
    pub fn black_hole(host: &SimPlatform) -> Self {
        let description = format!("a black hole at {}", host.name());
        Self::new(Kind::BlackHole(host.id), description)
    }

    /// The host refuses every dial. The connections that it has go on.
    pub fn refuse(host: &SimPlatform) -> Self {
        let description = format!("refusals by {}", host.name());
        Self::new(Kind::Refuse(host.id), description)
    }

    /// Every connection that the host has at that moment is reset, at both ends.
    pub fn reset(host: &SimPlatform) -> Self {
        let description = format!("a reset of the connections of {}", host.name());
        Self::new(Kind::Reset(host.id), description)
    }

    /// The host loses power: its tasks are dropped, and its listeners and connections vanish with no
    /// word to their peers. When healed it runs its [boot tasks](SimPlatform::boot) again, and answers
    /// an old connection with a reset.
    pub fn crash(host: &SimPlatform) -> Self {
        Self::new(Kind::Crash(host.id), format!("a crash of {}", host.name()))
    }

    /// Every name that the host looks up fails to resolve.
    pub fn fail_look_ups(host: &SimPlatform) -> Self {
        let description = format!("failing look-ups at {}", host.name());
        Self::new(Kind::FailLookUps(host.id), description)
    }

    /// The host's wall clock jumps forward, and back when healed. Its timers are not moved.
    pub fn clock_ahead(host: &SimPlatform, by: Duration) -> Self {
        let description = format!("a clock {by:?} ahead at {}", host.name());
        Self::new(Kind::ClockAhead(host.id, by), description)
    }

    /// The host's wall clock jumps back, and forward when healed. Its timers are not moved.
    pub fn clock_behind(host: &SimPlatform, by: Duration) -> Self {
        let description = format!("a clock {by:?} behind at {}", host.name());
        Self::new(Kind::ClockBehind(host.id, by), description)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

impl World {
    pub(crate) fn inject(&mut self, fault: &Fault) {
        self.note(format!("injected: {fault}"));
        match fault.kind {
            Kind::Reset(host) => return self.reset_connections(host),
            Kind::Crash(host) => {
                self.lose_sockets(host);
                self.command(Command::Kill(host));
            }
            _ => {}
        }
        self.faults.push(fault.clone());
        self.review_cuts();
    }

    pub(crate) fn heal(&mut self, fault: &Fault) {
        let Some(place) = self.faults.iter().position(|other| other == fault) else {
            return;
        };
        self.faults.remove(place);
        self.note(format!("healed: {fault}"));
        if let Kind::Crash(host) = fault.kind
            && !self.is_down(host)
        {
            self.command(Command::Restart(host));
        }
        self.review_cuts();
    }

    fn has(&self, kind: &Kind) -> bool {
        self.faults.iter().any(|fault| fault.kind == *kind)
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
        self.faults.iter().any(|fault| match &fault.kind {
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
    pub(crate) fn unix_time(&self, host: Option<HostId>) -> Duration {
        let mut time = START_OF_WALL_CLOCK + Duration::from_nanos(self.agenda.now);
        let mut behind = Duration::ZERO;
        for fault in &self.faults {
            match fault.kind {
                Kind::ClockAhead(at, by) if host == Some(at) => time = time.saturating_add(by),
                Kind::ClockBehind(at, by) if host == Some(at) => behind = behind.saturating_add(by),
                _ => {}
            }
        }
        time.saturating_sub(behind)
    }
}
