//! What can go wrong.

use std::{fmt, sync::Arc, time::Duration};

use super::host::HostId;

/// Something that goes wrong, from when it is [injected](crate::Sim::inject) until it is healed.
///
/// Make it in the run that uses it. A run that is given a fault whose hosts it does not have fails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub(crate) kind: Kind,
    description: Arc<str>,
    /// With their names, by which a run knows the hosts of another run from its own.
    hosts: Arc<[(HostId, Box<str>)]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Between(Arc<Partition>),
    At(HostId, Effect),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Partition {
    /// Each is sorted.
    pub(crate) sides: [Vec<HostId>; 2],
    /// Whether it stops only what the first side sends.
    is_one_way: bool,
}

impl Partition {
    pub(crate) fn stops(&self, from: HostId, to: HostId) -> bool {
        let is_on = |side: usize, host| self.sides[side].binary_search(&host).is_ok();
        (is_on(0, from) && is_on(1, to)) || (!self.is_one_way && is_on(1, from) && is_on(0, to))
    }
}

/// What a fault does to one host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    BlackHole,
    Refuse,
    Crash,
    FailLookUps,
    Suspend,
    Lag(Duration),
    ClockAhead(Duration),
    ClockBehind(Duration),
    // These act once, and leave nothing to heal.
    Reset,
    ForgetConnection,
    ChangeNetwork,
}

impl Fault {
    pub(crate) fn hosts(&self) -> impl Iterator<Item = (HostId, &str)> {
        self.hosts.iter().map(|(host, name)| (*host, &**name))
    }

    pub(crate) fn at(host: HostId, name: &str, effect: Effect) -> Self {
        let description = match effect {
            Effect::BlackHole => format!("a black hole at {name}"),
            Effect::Refuse => format!("refusals by {name}"),
            Effect::Crash => format!("a crash of {name}"),
            Effect::FailLookUps => format!("failing look-ups at {name}"),
            Effect::Suspend => format!("a suspension of {name}"),
            Effect::Lag(most) => format!("a lag of up to {most:?} at {name}"),
            Effect::ClockAhead(by) => format!("a clock {by:?} ahead at {name}"),
            Effect::ClockBehind(by) => format!("a clock {by:?} behind at {name}"),
            Effect::Reset => format!("a reset of the connections of {name}"),
            Effect::ForgetConnection => format!("a forgotten connection of {name}"),
            Effect::ChangeNetwork => format!("a change of network at {name}"),
        };
        Self {
            kind: Kind::At(host, effect),
            hosts: [(host, name.into())].into(),
            description: description.into(),
        }
    }

    /// The order of hosts does not matter, so that an equal fault heals it.
    pub(crate) fn between(mut sides: [Vec<(HostId, &str)>; 2], is_one_way: bool) -> Self {
        sides.iter_mut().for_each(|side| side.sort_unstable());
        if !is_one_way {
            sides.sort_unstable();
        }
        let [some, others] = sides.each_ref().map(|side| {
            let names: Vec<_> = side.iter().map(|&(_, name)| name).collect();
            names.join(", ")
        });
        let description = if is_one_way {
            format!("a one-way partition from {some} to {others}")
        } else {
            format!("a partition of {some} from {others}")
        };
        let hosts = sides
            .iter()
            .flatten()
            .map(|&(host, name)| (host, name.into()))
            .collect();
        let sides = sides.map(|side| side.iter().map(|&(host, _)| host).collect());
        Self {
            kind: Kind::Between(Partition { sides, is_one_way }.into()),
            hosts,
            description: description.into(),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}
