//! From an address to a stream or a connection (rules 18, 19 and 23).

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use futures::future::select_ok;
use platform_core::{
    Address, ConnectError, ConnectErrorKind as Kind, Details, Dial, Family, Host, Name, ResetKind,
    Transport, prelude::*,
};
use platform_proto::websocket::Role;

use crate::{
    SimPlatform, SimStream, handshake,
    network::Port,
    platform::Abilities,
    socket::Socket,
    websocket,
    world::{ipv4_of, ipv6_of},
};

/// How much later each further address of a name is tried, as in RFC 8305.
const STAGGER: Duration = Duration::from_millis(250);

pub(crate) fn is_localhost(name: &Name) -> bool {
    name.as_str().trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

pub(crate) fn is_secure(transport: Transport) -> bool {
    matches!(transport, Transport::Tls | Transport::SecureWebSocket)
}

impl SimPlatform {
    pub(crate) async fn open_in_time(self, dial: Dial) -> Result<SimStream, ConnectError> {
        let timeout = dial.limits().connect_timeout();
        let too_late = |_| ConnectError::new(Kind::TimedOut, format!("no answer in {timeout:?}"));
        let opened = self.timeout(timeout, self.open(&dial)).await;
        let opened = opened.map_err(too_late).flatten();
        opened.map_err(|error| self.report(dial.address(), error))
    }

    /// Puts the true cause in the trace, and gives what this host would be told.
    fn report(&self, address: &Address, error: ConnectError) -> ConnectError {
        let (name, address) = (self.name(), address.redacted());
        (self.sim).note(format_args!("{name} failed to dial {address}: {error}"));
        match (self.abilities, error.kind()) {
            (Abilities::Native, _) | (_, Kind::TimedOut) => error,
            _ => ConnectError::new(Kind::Unreachable, "a browser does not tell why"),
        }
    }

    async fn open(&self, dial: &Dial) -> Result<SimStream, ConnectError> {
        let (address, options, limits) = (dial.address(), dial.options(), dial.limits());
        let (mut socket, ip) = self.reach(address).await?;
        let mut details = Details::default();
        if is_secure(address.transport()) {
            details.alpn = handshake::secure(&mut socket, options).await?;
        }
        match self.abilities {
            Abilities::Native => details.peer_address = Some(SocketAddr::new(ip, address.port())),
            Abilities::Browser => socket.read_eagerly(limits.inbound_queue()),
        }
        if !address.transport().is_websocket() {
            if let Some(times) = options.keep_alive() {
                socket.set_patience(times.silence.saturating_add(times.answer));
            }
            return Ok(SimStream::boxed(socket, limits).with_details(details));
        }
        details.subprotocol = handshake::upgrade(&mut socket, address, options).await?;
        let wire = websocket::wire(socket, Role::Client, dial.mode(), limits);
        let wire = wire.with_keep_alive(self.sim.clone(), options.keep_alive());
        Ok(SimStream::boxed(wire, limits).with_details(details))
    }

    /// Connects to the first of the address's hosts that accepts.
    pub(crate) async fn reach(&self, address: &Address) -> Result<(Socket, IpAddr), ConnectError> {
        let ips = match address.host() {
            Host::Ip(ip) => vec![*ip],
            Host::Name(name, family) => self.look_up(name, *family).await?,
            _ => {
                return Err(ConnectError::new(
                    Kind::Unsupported,
                    "no such host is simulated",
                ));
            }
        };
        let attempts = (0..).zip(ips).map(|(place, ip)| {
            Box::pin(async move {
                if place > 0 {
                    self.sleep(STAGGER * place).await;
                }
                self.connect(ip, address).await.map(|socket| (socket, ip))
            })
        });
        Ok(select_ok(attempts).await?.0)
    }

    async fn connect(&self, ip: IpAddr, address: &Address) -> Result<Socket, ConnectError> {
        let unreachable = |cause| ConnectError::new(Kind::Unreachable, cause);
        let host = self.sim.0.with(|world| match world.is_down(self.id) {
            true => Err(unreachable("this host has crashed".into())),
            false => {
                (world.host_at(ip, self.id)).ok_or_else(|| unreachable(format!("no host has {ip}")))
            }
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
            _ if !world.can_look_up(self.id) => Err("the resolver does not answer"),
            Some(hosts) if !hosts.is_empty() => Ok(hosts.clone()),
            _ => Err("no host has this name"),
        });
        let hosts =
            found.map_err(|why| ConnectError::new(Kind::Lookup, format!("{name}: {why}")))?;
        let ips = hosts
            .into_iter()
            .map(|id| of_family(ipv4_of(id), ipv6_of(id)));
        Ok(ips.collect())
    }
}
