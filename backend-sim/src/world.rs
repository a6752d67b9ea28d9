//! All the state of one simulation, behind one lock.

use std::{
    collections::BTreeMap,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use platform_core::Name;

use crate::{
    Fault, Trace,
    agenda::{Agenda, Due},
    executor::Command,
    link::Paths,
    network::Network,
    random::Random,
    trace::{Event, Recorder},
    wakers::Wakers,
};

/// Time since the run began. The largest value stands for never.
pub(crate) type Nanos = u64;
pub(crate) type HostId = usize;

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

    #[inline(always)]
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
                Due::Wake(waiter) => self.wakers.wake(&mut Some(waiter)),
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
pub(crate) struct Shared(Arc<Locked>);

struct Locked {
    world: Mutex<World>,
    epoch: AtomicU64,
}

impl Shared {
    pub(crate) fn new(seed: u64, prints: bool) -> Self {
        let world = Mutex::new(World {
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
        });
        let epoch = AtomicU64::new(0);
        Self(Arc::new(Locked { world, epoch }))
    }

    /// Runs `act` under the lock, and then wakes whom it has woken.
    ///
    /// It and the steps of a packet are always inlined, since copying values across those calls is slow.
    #[inline(always)]
    pub(crate) fn with<T>(&self, act: impl FnOnce(&mut World) -> T) -> T {
        let mut world = lock(&self.0.world);
        let result = act(&mut world);
        if world.wakers.has_news {
            self.announce(world);
        }
        result
    }

    fn announce(&self, mut world: MutexGuard<'_, World>) {
        world.wakers.has_news = false;
        let deferred = world.wakers.deferred.take();
        self.0.epoch.store(self.epoch() + 1, Relaxed);
        drop(world);
        if let Some(deferred) = deferred {
            deferred.run();
        }
    }

    /// While this stays the same, every waiter is where it was put, and nothing has come for it.
    pub(crate) fn epoch(&self) -> u64 {
        self.0.epoch.load(Relaxed)
    }
}

/// Ignores poison: handles lock when they are dropped, and must not panic during a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
