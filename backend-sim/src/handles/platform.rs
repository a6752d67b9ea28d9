//! One host, as the client under test sees it.

use std::{fmt, net::Ipv4Addr, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use platform_core::{
    Address, Clock, Entropy, Family, Host, Instant, Limits, Name, ProxyRules, Registry, Spawn,
    Ticket, Transport, future::YieldNow, wire::Closer,
};

use super::{clock::Sleep, lives::Lives, sim::Sim};
use crate::state::{command::Command, error::SetupError, host::HostId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Abilities {
    Native,
    Browser,
}

/// A simulated host: a [`Platform`](platform_core::Platform) which can also listen.
///
/// Its random bytes come from the seed, so they are **not fit for real keys**.
#[derive(Clone)]
pub struct SimPlatform {
    pub(crate) sim: Sim,
    pub(crate) id: HostId,
    pub(crate) abilities: Abilities,
    name: Arc<Name>,
    pub(crate) limits: Limits,
    pub(crate) proxies: Arc<ProxyRules>,
    lives: Arc<Lives>,
}

impl SimPlatform {
    pub(crate) fn new(sim: Sim, id: HostId, name: Name, abilities: Abilities) -> Self {
        Self {
            sim,
            id,
            abilities,
            name: name.into(),
            limits: Limits::default(),
            proxies: Arc::default(),
            lives: Arc::default(),
        }
    }

    pub(crate) fn current_registry(&self) -> &Registry {
        let crashes = self.sim.0.with(|world| world.hosts[self.id].crashes);
        self.lives.after(crashes)
    }

    pub(crate) fn closer(&self, ticket: &Ticket) -> Closer {
        Closer::new(self.clone(), Self::run, ticket)
    }

    pub(super) fn run(&self, name: &str, task: BoxFuture<'static, ()>) {
        #[cfg(feature = "tokio")]
        let task = self.in_runtime(task);
        let spawn = Command::Spawn(self.id, name.into(), task);
        self.sim.0.with(|world| {
            if world.faults.is_down(self.id) {
                Some(spawn)
            } else {
                world.command(spawn)
            }
        });
    }

    /// Sets the limits of this handle's dials, and of what its listeners accept.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Makes this handle a platform of its own on the same host, as another process would be, with its own
    /// counts, network changes and shutdown.
    #[must_use]
    pub fn isolated(self) -> Self {
        let lives = Arc::default();
        Self { lives, ..self }
    }

    /// Sends this handle's dials through a [`Proxy`](platform_core::Proxy), or as [`ProxyRules`] say, as a
    /// native backend's builder does. It then dials nothing on UDP.
    ///
    /// [`serve_proxy`](Self::serve_proxy) makes one. A browser cannot be given any.
    pub fn with_proxy(self, proxies: impl Into<ProxyRules>) -> Result<Self, SetupError> {
        if self.abilities == Abilities::Browser {
            let name = self.name();
            return Err(SetupError(format!(
                "{name} is a browser, whose pages choose no proxy"
            )));
        }
        let proxies = Arc::new(proxies.into());
        Ok(Self { proxies, ..self })
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    /// Its address: 10.0.0.1 for the first host, and so on. That one also has fd00::1.
    /// After a [change of network](crate::Fault::change_network) it is one from 10.128.0.1 on.
    pub fn ip(&self) -> Ipv4Addr {
        self.sim.0.with(|world| world.hosts[self.id].ipv4())
    }

    /// What stands for the hash of its certificate, in a pin or a certhash.
    pub fn certificate_hash(&self) -> [u8; 32] {
        self.sim.0.with(|w| w.hosts[self.id].certificate_hash)
    }

    /// The address of one of its ports, whether or not anything listens there. It has the host's name,
    /// or on WebRTC its IP address.
    pub fn address(&self, transport: Transport, port: u16) -> Result<Address, SetupError> {
        let host = Host::Name((*self.name).clone(), Family::Any);
        Ok(match transport {
            Transport::Tcp => Address::tcp(host, port),
            Transport::Tls => Address::tls(host, port),
            Transport::WebSocket => Address::websocket(host, port),
            Transport::SecureWebSocket => Address::secure_websocket(host, port),
            Transport::WebRtcDirect => {
                Address::webrtc_direct(self.ip(), port, self.certificate_hash())
            }
            Transport::WebTransport => Address::webtransport(host, port)
                .with_certhash(self.certificate_hash())
                .map_err(|error| SetupError(error.to_string()))?,
            _ => return Err(SetupError(format!("{transport} is not simulated"))),
        })
    }

    /// Spawns the task that `start` makes, and does so again each time that the host comes back from
    /// a [crash](crate::Fault::crash).
    pub fn boot<F>(&self, name: &str, start: impl Fn(Self) -> F + Send + 'static)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.spawn(name, start(self.clone()));
        let host = self.clone();
        let boot =
            Box::new(move || Box::pin(host.current_registry().task(start(host.clone()))) as _);
        let install = Command::Install(self.id, name.into(), boot);
        self.sim.0.with(|world| {
            world.hosts[self.id].has_boot_task = true;
            world.command(install)
        });
    }
}

impl Clock for SimPlatform {
    type Sleep = Sleep;
    type Yield = YieldNow;

    fn now(&self) -> Instant {
        self.sim.now()
    }

    fn unix_time(&self) -> Duration {
        self.sim
            .0
            .with(|world| world.faults.unix_time(world.agenda.now, Some(self.id)))
    }

    fn sleep_until(&self, deadline: Instant) -> Sleep {
        self.sim.sleep_until(deadline).on(self.id)
    }

    fn yield_now(&self) -> YieldNow {
        self.sim.yield_now()
    }
}

/// A host that is down drops the task.
impl Spawn for SimPlatform {
    fn spawn(&self, name: &str, task: impl Future<Output = ()> + Send + 'static) {
        self.run(name, Box::pin(self.current_registry().task(task)));
    }
}

impl Entropy for SimPlatform {
    fn fill_random(&self, buffer: &mut [u8]) {
        self.sim.0.with(|w| w.hosts[self.id].entropy.fill(buffer));
    }
}

impl fmt::Debug for SimPlatform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SimPlatform({})", self.name)
    }
}
