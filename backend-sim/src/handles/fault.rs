//! The faults that a test can make.

use std::time::Duration;

use super::platform::SimPlatform;
use crate::state::fault::{Fault, Kind};

impl Fault {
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
