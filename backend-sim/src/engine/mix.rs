//! The stock mix of faults. Each is chosen as it begins, from what the hosts are doing then.

use std::time::Duration;

use crate::state::{
    agenda::Due,
    fault::{Effect, Fault},
    host::HostId,
    time::nanos,
    world::World,
};

/// The average time between two faults.
const SPACING: Duration = Duration::from_secs(30);
/// A short stretch has as many faults on average, and a very long one at most.
const COUNTS: (u64, u64) = (4, 50_000);

// The least and the most of each. Every doubling between them is as likely as any other.
const LENGTHS: (Duration, Duration) = (Duration::from_millis(500), Duration::from_secs(128));
const LAGS: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(8));
const CLOCK_JUMPS: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(1 << 17));

#[derive(Clone, Copy)]
enum Choice {
    Partition { is_one_way: bool },
    At(Effect),
}

impl World {
    /// Has faults begin at random moments, each early enough to be healed `within` that time.
    pub(crate) fn schedule_mix(&mut self, within: Duration) {
        let average = (nanos(within) / nanos(SPACING)).clamp(COUNTS.0, COUNTS.1);
        // Some bugs need several faults at once, and others need one that no second fault covers up.
        for _ in 0..=self.random.below(2 * average) {
            let after = Duration::from_nanos(self.random.below(nanos(within)));
            let lasting = self.draw(LENGTHS).min(within - after);
            self.agenda.enter_after(after, Due::Mix(nanos(lasting)));
        }
    }

    fn draw(&mut self, (least, most): (Duration, Duration)) -> Duration {
        let doublings = (nanos(most) / nanos(least)).ilog2();
        let low = (least.as_millis() as u64) << self.random.below(doublings.into());
        Duration::from_millis(low + self.random.below(low))
    }

    pub(super) fn inject_from_mix(&mut self, lasting: Duration) {
        if self.hosts.is_empty() {
            return;
        }
        // The host under test is most often one that only dials, so those have a second chance.
        let mut host = self.random.index(self.hosts.len());
        if self.hosts[host].has_listened {
            host = self.random.index(self.hosts.len());
        }
        let choices = self.choices(host);
        let fault = match choices[self.random.index(choices.len())] {
            Choice::At(effect) => Fault::at(host, self.hosts[host].name.as_str(), effect),
            Choice::Partition { is_one_way } => {
                let mut sides = [host, self.peer_of(host)];
                sides.rotate_left(self.random.index(2));
                let named = |host: HostId| vec![(host, self.hosts[host].name.as_str())];
                Fault::between(sides.map(named), is_one_way)
            }
        };
        self.inject(&fault);
        self.agenda.enter_after(lasting, Due::Heal(fault.into()));
    }

    /// Only faults that a sound client can recover from.
    fn choices(&mut self, host: HostId) -> Vec<Choice> {
        let mut effects = vec![
            Effect::BlackHole,
            Effect::Reset,
            Effect::ForgetConnection,
            Effect::FailLookUps,
            Effect::Suspend,
            Effect::Lag(self.draw(LAGS)),
            Effect::ClockAhead(self.draw(CLOCK_JUMPS)),
            Effect::ClockBehind(self.draw(CLOCK_JUMPS)),
        ];
        // A listener may be known by its IP address alone, so it keeps that.
        effects.push(if self.hosts[host].has_listened {
            Effect::Refuse
        } else {
            Effect::ChangeNetwork
        });
        // Any other host would never come back.
        if self.hosts[host].has_boot_task {
            effects.push(Effect::Crash);
        }
        let mut choices: Vec<_> = effects.into_iter().map(Choice::At).collect();
        if self.hosts.len() > 1 {
            choices.extend([false, true].map(|is_one_way| Choice::Partition { is_one_way }));
        }
        choices
    }

    /// Another host, which is one that `host` is connected to if there is any.
    fn peer_of(&mut self, host: HostId) -> HostId {
        match self.pick_connection(host) {
            Some(end) => self.network.end(end.other()).host,
            None => (host + 1 + self.random.index(self.hosts.len() - 1)) % self.hosts.len(),
        }
    }
}
