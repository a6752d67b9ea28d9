//! All the state of one simulation, behind one lock.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use platform_core::Name;

use super::{
    agenda::Agenda,
    command::Command,
    connection::Network,
    error::SetupError,
    event::Event,
    host::{Host, HostId, Moves},
    in_force::Faults,
    link::Paths,
    ports::Ports,
    random::Random,
    thread::HomeThread,
    trace::{Keeping, Recorder, Trace},
    wakers::Wakers,
};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(7 * 24 * 3600);

pub(crate) struct World {
    pub(crate) seed: u64,
    pub(crate) random: Random,
    pub(crate) agenda: Agenda,
    pub(crate) time_limit: Duration,
    pub(crate) recorder: Recorder,
    pub(crate) wakers: Wakers,
    /// For the executor. It is `None` once the run is over.
    pub(crate) commands: Option<Vec<Command>>,
    /// The first slip in a call that can give no error. It fails the run.
    pub(crate) slip: Option<SetupError>,

    pub(crate) hosts: Vec<Host>,
    pub(crate) moves: Moves,
    pub(crate) names: BTreeMap<Name, Vec<HostId>>,
    pub(crate) faults: Faults,
    pub(crate) paths: Paths,
    pub(crate) network: Network,
    pub(crate) ports: Ports,
    #[cfg(feature = "tokio")]
    pub(crate) runtimes: BTreeMap<HostId, Arc<super::runtime::HostRuntime>>,
}

impl World {
    #[inline(always)]
    pub(crate) fn record(&mut self, event: Event) {
        self.recorder.record(self.agenda.now, event, &self.hosts);
    }

    pub(crate) fn note(&mut self, text: String) {
        self.record(Event::Text(text.into()));
    }

    /// Fails unless this run has each of `hosts`, under the same number and name.
    pub(crate) fn check_hosts<'a>(
        &self,
        hosts: impl IntoIterator<Item = (HostId, &'a str)>,
    ) -> Result<(), SetupError> {
        for (id, name) in hosts {
            if (self.hosts.get(id)).is_none_or(|host| host.name.as_str() != name) {
                return Err(SetupError(format!(
                    "the host {name} is from another run: make hosts and faults inside the test"
                )));
            }
        }
        Ok(())
    }

    pub(crate) fn end_trace(&mut self) -> Trace {
        self.recorder.finish(self.agenda.now, &self.hosts)
    }

    /// Gives the command back if the run is over, to be dropped outside the lock.
    pub(crate) fn command(&mut self, command: Command) -> Option<Command> {
        match &mut self.commands {
            Some(commands) => commands.push(command),
            None => return Some(command),
        }
        None
    }
}

/// The one way to the [`World`].
#[derive(Clone)]
pub(crate) struct Shared(Arc<Locked>);

struct Locked {
    world: Mutex<World>,
    epoch: AtomicU64,
    home: Arc<HomeThread>,
}

impl Shared {
    pub(crate) fn new(seed: u64, keeping: Keeping) -> Self {
        let world = Mutex::new(World {
            seed,
            random: Random::new(seed, 0),
            agenda: Agenda::default(),
            time_limit: DEFAULT_TIME_LIMIT,
            recorder: Recorder::new(seed, keeping),
            wakers: Wakers::default(),
            commands: Some(Vec::new()),
            slip: None,
            hosts: Vec::new(),
            moves: Moves::default(),
            names: BTreeMap::new(),
            faults: Faults::default(),
            paths: Paths::default(),
            network: Network::default(),
            ports: Ports::default(),
            #[cfg(feature = "tokio")]
            runtimes: BTreeMap::new(),
        });
        let (epoch, home) = (AtomicU64::new(0), HomeThread::new().into());
        Self(Arc::new(Locked { world, epoch, home }))
    }

    pub(crate) fn home(&self) -> &Arc<HomeThread> {
        &self.0.home
    }

    /// Runs `act` under the lock, and then wakes whom it has woken.
    ///
    /// It and the steps of a packet are always inlined, since copying values across those calls is slow.
    #[inline(always)]
    pub(crate) fn with<T>(&self, act: impl FnOnce(&mut World) -> T) -> T {
        self.0.home.check(|| "used a simulated host".into());
        let mut world = lock(&self.0.world);
        let result = act(&mut world);
        if world.wakers.has_changed {
            self.announce(world);
        }
        result
    }

    fn announce(&self, mut world: MutexGuard<'_, World>) {
        world.wakers.has_changed = false;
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
