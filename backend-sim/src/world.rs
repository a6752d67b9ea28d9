//! All the state of one simulation, behind one lock, and the agenda that moves its time.

use std::{
    collections::BTreeMap,
    mem,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::Waker,
    time::Duration,
};

use platform_core::Name;

use crate::{
    Fault, Trace,
    executor::Command,
    link::Paths,
    network::{EndId, Network},
    random::Random,
    trace::{Event, Recorder},
};

/// Time since the run began. The largest value stands for never.
pub(crate) type Nanos = u64;
pub(crate) type HostId = usize;
/// An entry's place in the agenda: its time, and then the order of entry.
pub(crate) type Slot = (Nanos, u64);

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(7 * 24 * 3600);
const FIRST_IPV4: Ipv4Addr = Ipv4Addr::new(10, 0, 0, 1);
const FIRST_IPV6: Ipv6Addr = Ipv6Addr::new(0xfd00, 0, 0, 0, 0, 0, 0, 1);

pub(crate) fn nanos(duration: Duration) -> Nanos {
    duration.as_nanos().try_into().unwrap_or(Nanos::MAX)
}

pub(crate) fn ipv4_of(host: HostId) -> Ipv4Addr {
    Ipv4Addr::from_bits(FIRST_IPV4.to_bits() + host as u32)
}

pub(crate) fn ipv6_of(host: HostId) -> Ipv6Addr {
    Ipv6Addr::from_bits(FIRST_IPV6.to_bits() + host as u128)
}

pub(crate) struct Host {
    pub(crate) name: Name,
    /// Its own sequence, so that drawing from it does not change the order of tasks.
    pub(crate) entropy: Random,
    pub(crate) certificate_hash: [u8; 32],
}

/// What is due at some time.
pub(crate) enum Due {
    Wake(Waker),
    /// The first packet that this end has in flight arrives.
    Arrival(EndId),
    /// This end has been cut off for too long.
    GiveUp(EndId),
    Inject(Fault),
    Heal(Fault),
}

#[derive(Default)]
pub(crate) struct Agenda {
    pub(crate) now: Nanos,
    entries: BTreeMap<Slot, Due>,
    entered: u64,
}

impl Agenda {
    /// What is due never is not entered, so that it hides no deadlock.
    pub(crate) fn enter(&mut self, at: Nanos, due: Due) -> Option<Slot> {
        self.entered += 1;
        let slot = (at < Nanos::MAX).then_some((at.max(self.now), self.entered))?;
        self.entries.insert(slot, due);
        Some(slot)
    }

    pub(crate) fn enter_after(&mut self, delay: Duration, due: Due) -> Option<Slot> {
        self.enter(self.now.saturating_add(nanos(delay)), due)
    }

    pub(crate) fn cancel(&mut self, slot: &mut Option<Slot>) -> Option<Due> {
        self.entries.remove(&slot.take()?)
    }

    pub(crate) fn next_time(&self) -> Option<Nanos> {
        self.entries.first_key_value().map(|(slot, _)| slot.0)
    }

    fn pop_due(&mut self) -> Option<Due> {
        let first = self.entries.first_entry()?;
        (first.key().0 <= self.now).then(|| first.remove())
    }
}

/// Waking or dropping a waker runs a stranger's code, which must wait until the lock is let go.
#[derive(Default)]
pub(crate) struct Wakers {
    to_wake: Vec<Waker>,
    to_drop: Vec<Waker>,
}

impl Wakers {
    pub(crate) fn wake(&mut self, place: &mut Option<Waker>) {
        self.to_wake.extend(place.take());
    }

    pub(crate) fn register(&mut self, place: &mut Option<Waker>, waker: &Waker) {
        if !place.as_ref().is_some_and(|old| old.will_wake(waker)) {
            self.to_drop.extend(place.replace(waker.clone()));
        }
    }

    pub(crate) fn forget(&mut self, place: &mut Option<Waker>) {
        self.to_drop.extend(place.take());
    }
}

pub(crate) struct World {
    pub(crate) seed: u64,
    pub(crate) random: Random,
    pub(crate) agenda: Agenda,
    pub(crate) time_limit: Duration,
    pub(crate) recorder: Recorder,
    pub(crate) wakers: Wakers,
    /// For the executor. It is `None` once the run is over.
    pub(crate) commands: Option<Vec<Command>>,

    pub(crate) hosts: Vec<Host>,
    pub(crate) names: BTreeMap<Name, Vec<HostId>>,
    /// Those in force. One that was injected twice is here twice.
    pub(crate) faults: Vec<Fault>,
    pub(crate) paths: Paths,
    pub(crate) network: Network,
}

impl World {
    pub(crate) fn host_at(&self, ip: IpAddr, asker: HostId) -> Option<HostId> {
        let offset = match ip.to_canonical() {
            ip if ip.is_loopback() => return Some(asker),
            IpAddr::V4(ip) => ip.to_bits().checked_sub(FIRST_IPV4.to_bits())?.into(),
            IpAddr::V6(ip) => ip.to_bits().checked_sub(FIRST_IPV6.to_bits())?,
        };
        (offset < self.hosts.len() as u128).then_some(offset as HostId)
    }

    pub(crate) fn record(&mut self, event: Event) {
        self.recorder.record(self.agenda.now, event, &self.hosts);
    }

    pub(crate) fn note(&mut self, text: String) {
        self.record(Event::Text(text));
    }

    pub(crate) fn trace(&self) -> Trace {
        self.recorder.trace(self.agenda.now, &self.hosts)
    }

    /// Gives the command back if the run is over, to be dropped outside the lock.
    pub(crate) fn command(&mut self, command: Command) -> Option<Command> {
        match &mut self.commands {
            Some(commands) => commands.push(command),
            None => return Some(command),
        }
        None
    }

    /// Moves the time, and does all that is due by then.
    pub(crate) fn advance(&mut self, to: Nanos) {
        self.agenda.now = to;
        while let Some(due) = self.agenda.pop_due() {
            match due {
                Due::Wake(waker) => self.wakers.to_wake.push(waker),
                Due::Arrival(end) => self.arrive(end),
                Due::GiveUp(end) => self.give_up(end),
                Due::Inject(fault) => self.inject(&fault),
                Due::Heal(fault) => self.heal(&fault),
            }
        }
    }
}

/// The one way to the [`World`].
#[derive(Clone)]
pub(crate) struct Shared(Arc<Mutex<World>>);

impl Shared {
    pub(crate) fn new(seed: u64, prints: bool) -> Self {
        Self(Arc::new(Mutex::new(World {
            seed,
            random: Random::new(seed, 0),
            agenda: Agenda::default(),
            time_limit: DEFAULT_TIME_LIMIT,
            recorder: Recorder::new(seed, prints),
            wakers: Wakers::default(),
            commands: Some(Vec::new()),
            hosts: Vec::new(),
            names: BTreeMap::new(),
            faults: Vec::new(),
            paths: Paths::default(),
            network: Network::default(),
        })))
    }

    /// Runs `act` under the lock, and then wakes whom it has woken.
    pub(crate) fn with<T>(&self, act: impl FnOnce(&mut World) -> T) -> T {
        let mut world = lock(&self.0);
        let result = act(&mut world);
        let wakers = mem::take(&mut world.wakers);
        drop(world);
        wakers.to_wake.into_iter().for_each(Waker::wake);
        result
    }
}

/// Ignores poison: handles lock when they are dropped, and must not panic during a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
