//! The faults that a test can make.

use std::time::Duration;

use super::platform::SimPlatform;
use crate::state::{
    fault::{Effect, Fault},
    host::HostId,
};

pub(super) fn named<'a>(
    hosts: impl IntoIterator<Item = &'a SimPlatform>,
) -> Vec<(HostId, &'a str)> {
    let hosts = hosts.into_iter();
    hosts.map(|host| (host.id, host.name())).collect()
}

impl Fault {
    fn on(host: &SimPlatform, effect: Effect) -> Self {
        Self::at(host.id, host.name(), effect)
    }

    /// Nothing passes between the two groups of hosts, and neither is told.
    ///
    /// What was sent arrives after the healing. A stream is reset when its keep-alive fails or its bytes
    /// have been stuck for 15 minutes, and a WebRTC connection when it has been cut off for 30 s.
    /// A WebTransport one lasts 25 s. An accepted stream has no keep-alive, so it never notices while idle.
    pub fn partition<'a>(
        some: impl IntoIterator<Item = &'a SimPlatform>,
        others: impl IntoIterator<Item = &'a SimPlatform>,
    ) -> Self {
        Self::between([named(some), named(others)], false)
    }

    /// A [partition](Self::partition) that stops only what `senders` send to `receivers`.
    ///
    /// Bytes still pass the other way, until a link's buffer of them is unacknowledged. No dial succeeds
    /// in either direction, and no probe is answered.
    pub fn one_way_partition<'a>(
        senders: impl IntoIterator<Item = &'a SimPlatform>,
        receivers: impl IntoIterator<Item = &'a SimPlatform>,
    ) -> Self {
        Self::between([named(senders), named(receivers)], true)
    }

    /// A [partition](Self::partition) of one host from all others. Its own look-ups fail too.
    pub fn black_hole(host: &SimPlatform) -> Self {
        Self::on(host, Effect::BlackHole)
    }

    /// Each packet to or from the host takes up to `most` longer, as on a weak signal. So the parts of
    /// one write can arrive far apart.
    pub fn lag(host: &SimPlatform, most: Duration) -> Self {
        Self::on(host, Effect::Lag(most))
    }

    /// One of the host's connections dies in silence, as when a NAT forgets it. The seed picks it.
    ///
    /// Its other connections and new dials work. Healing does not bring it back.
    pub fn forget_connection(host: &SimPlatform) -> Self {
        Self::on(host, Effect::ForgetConnection)
    }

    /// The host gets new IP addresses, and its name follows them. Healing does not bring the old back.
    ///
    /// All its connections to other hosts die, and their peers are not told. The seed decides whether the
    /// host's own system resets them at once, or leaves them hanging.
    pub fn change_network(host: &SimPlatform) -> Self {
        Self::on(host, Effect::ChangeNetwork)
    }

    /// The host's program stops, as an app in the background does, while its peers and both clocks go on.
    ///
    /// Its tasks do not run, and any other task waits at the host's timers and sockets. Its system still
    /// takes TCP bytes and dials. When it resumes, all that is overdue happens at once.
    pub fn suspend(host: &SimPlatform) -> Self {
        Self::on(host, Effect::Suspend)
    }

    /// The host refuses every dial. The connections that it has go on.
    pub fn refuse(host: &SimPlatform) -> Self {
        Self::on(host, Effect::Refuse)
    }

    /// Every connection that the host has at that moment is reset, at both ends.
    ///
    /// As on a real system, a reset discards what its sender would still hold: all but 64 KiB of what the peer
    /// has not read.
    pub fn reset(host: &SimPlatform) -> Self {
        Self::on(host, Effect::Reset)
    }

    /// The host loses power: its tasks are dropped, and its listeners and connections vanish with no
    /// word to their peers. When healed it runs its [boot tasks](SimPlatform::boot) again, and answers
    /// an old connection with a reset.
    ///
    /// A client that the test's own task awaits loses its sockets but runs on, so start it with `boot`.
    pub fn crash(host: &SimPlatform) -> Self {
        Self::on(host, Effect::Crash)
    }

    /// Every name that the host looks up fails to resolve.
    pub fn fail_look_ups(host: &SimPlatform) -> Self {
        Self::on(host, Effect::FailLookUps)
    }

    /// The host's wall clock jumps forward, and back when healed. Its timers are not moved.
    pub fn clock_ahead(host: &SimPlatform, by: Duration) -> Self {
        Self::on(host, Effect::ClockAhead(by))
    }

    /// The host's wall clock jumps back, and forward when healed. Its timers are not moved.
    pub fn clock_behind(host: &SimPlatform, by: Duration) -> Self {
        Self::on(host, Effect::ClockBehind(by))
    }
}
