//! From an address to a connected socket: the look-up, and the race between a name's hosts.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    time::Duration,
};

use futures::future::select_ok;
use platform_core::{
    Address, Clock, ConnectError, ConnectErrorKind as Kind, Family, Host, Name, ResetKind, Ticket,
};

use super::socket::Socket;
use crate::{
    handles::platform::SimPlatform,
    state::host::{Port, is_localhost},
};

/// How much later each further address of a name is tried, as in RFC 8305.
const STAGGER: Duration = Duration::from_millis(250);

impl SimPlatform {
    /// Runs one step of a dial, and logs the simulated time that it took.
    pub(crate) async fn step<T>(
        &self,
        ticket: &Ticket,
        name: &str,
        step: impl Future<Output = T>,
    ) -> T {
        let began = self.now();
        let outcome = step.await;
        ticket.log_step(name, self.now() - began);
        outcome
    }

    /// Connects to the first of the address's hosts that accepts.
    pub(crate) async fn reach(
        &self,
        address: &Address,
        ticket: &Ticket,
    ) -> Result<(Socket, IpAddr), ConnectError> {
        if matches!(address.host(), Host::Name(name, _) if name.needs_proxy()) {
            let cause =
                "a name under .onion or .i2p is reached only through Tor or I2P: set a proxy";
            return Err(ConnectError::new(Kind::Unsupported, cause));
        }
        self.reach_any_name(address, ticket).await
    }

    /// The same for a proxy, which knows the names of Tor and I2P too.
    pub(super) async fn reach_any_name(
        &self,
        address: &Address,
        ticket: &Ticket,
    ) -> Result<(Socket, IpAddr), ConnectError> {
        let ips = match address.host() {
            Host::Ip(ip) => vec![*ip],
            Host::Name(name, family) => {
                self.step(ticket, "the look-up", self.look_up(name, *family))
                    .await?
            }
            _ => {
                let cause = "no such host is simulated";
                return Err(ConnectError::new(Kind::Unsupported, cause));
            }
        };
        let attempts = (0..).zip(ips).map(|(place, ip)| {
            Box::pin(async move {
                if place > 0 {
                    self.sleep(STAGGER * place).await;
                }
                ticket.log_attempt((ip, address.port()).into());
                self.connect(ip, address).await.map(|socket| (socket, ip))
            })
        });
        if address.transport().is_multistream() {
            return Ok(select_ok(attempts).await?.0);
        }
        Ok(self
            .step(ticket, "the TCP connect", select_ok(attempts))
            .await?
            .0)
    }

    async fn connect(&self, ip: IpAddr, address: &Address) -> Result<Socket, ConnectError> {
        let unreachable = |cause| ConnectError::new(Kind::Unreachable, cause);
        let host = self.sim.0.with(|world| {
            if world.faults.is_down(self.id) {
                return Err(unreachable("this host has crashed".into()));
            }
            let host = world.moves.host_at(&world.hosts, ip, self.id);
            host.ok_or_else(|| unreachable(format!("no host has {ip}")))
        })?;
        let socket = Socket::connect(&self.sim.0, self.id, Port::new(host, address)).await;
        socket.map_err(|reset| match reset.kind() {
            ResetKind::Peer => {
                ConnectError::new(Kind::Refused, format!("by {ip}, port {}", address.port()))
            }
            _ => unreachable(reset.message().into()),
        })
    }

    /// Gives at least one address. It takes a round trip of the default link.
    async fn look_up(&self, name: &Name, family: Family) -> Result<Vec<IpAddr>, ConnectError> {
        let of_family = |v4: Ipv4Addr, v6: Ipv6Addr| match family {
            Family::V6 => IpAddr::from(v6),
            Family::Any | Family::V4 => v4.into(),
        };
        if is_localhost(name) {
            return Ok(vec![of_family(Ipv4Addr::LOCALHOST, Ipv6Addr::LOCALHOST)]);
        }
        let delay = self.sim.0.with(|world| world.paths.default.delay);
        self.sleep(delay.saturating_mul(2)).await;
        let found = self.sim.0.with(|world| match world.names.get(name) {
            _ if !world.faults.can_look_up(self.id) => Err("the resolver does not answer"),
            Some(hosts) if !hosts.is_empty() => {
                let hosts = hosts.iter().map(|&id| &world.hosts[id]);
                Ok(hosts
                    .map(|host| of_family(host.ipv4(), host.ipv6()))
                    .collect())
            }
            _ => Err("no host has this name"),
        });
        found.map_err(|why| ConnectError::new(Kind::Lookup, format!("{name}: {why}")))
    }
}
