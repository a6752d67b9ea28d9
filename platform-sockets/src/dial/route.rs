//! The first step of a dial: from an address to a connected socket.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    task::{Context, Poll},
};

use platform_core::{ConnectError, ConnectErrorKind, Family, Host, Name, Proxy};
use platform_proto::proxy;
use socket2::{Domain, Socket, Type};

use super::{Dialler, USER_AGENT, race};
use crate::{Runtime, TcpSocket};

struct ToProxy<S>(S);

impl<S: TcpSocket> proxy::Socket for ToProxy<S> {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        self.0.poll_read(cx, buffer)
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>> {
        self.0.poll_write(cx, data)
    }
}

impl<R: Runtime> Dialler<R> {
    /// A socket that leads to the peer, and the peer's address unless a proxy hides it.
    pub(super) async fn route(&self) -> Result<(R::Tcp, Option<SocketAddr>), ConnectError> {
        match self.proxy() {
            Some(proxy) => Ok((self.tunnel(proxy).await?, None)),
            None => {
                let (socket, reached) = self.connect(self.candidates().await?).await?;
                Ok((socket, Some(reached)))
            }
        }
    }

    /// The peer's socket addresses that the policy allows: at least one.
    pub(super) async fn candidates(&self) -> Result<Vec<SocketAddr>, ConnectError> {
        let (policy, host) = (&self.platform.settings.policy, self.dial.address().host());
        let (mut allowed, mut refusal) = (Vec::new(), None);
        for ip in self.resolve(host).await? {
            match policy.check_resolved(self.dial.address().transport(), ip) {
                Ok(()) => allowed.push(SocketAddr::new(ip, self.dial.address().port())),
                Err(ban) => {
                    let cause = format!("{host} is {ip}, and {}", ban.message());
                    refusal = Some(ConnectError::new(ban.kind(), cause));
                }
            }
        }
        refusal
            .filter(|_| allowed.is_empty())
            .map_or(Ok(allowed), Err)
    }

    /// The program chose its proxy, so the policy has no say in it.
    async fn tunnel(&self, proxy: &Proxy) -> Result<R::Tcp, ConnectError> {
        let reach = async {
            let found = self.resolve(proxy.host()).await?.into_iter();
            self.connect(found.map(|ip| (ip, proxy.port()).into()).collect())
                .await
        };
        let (socket, _) = reach.await.map_err(|error| proxy::failed(proxy, error))?;
        let mut tunnel = proxy::Tunnel::new(ToProxy(socket), proxy, USER_AGENT);
        let name = format!("the connect through {proxy}");
        let opened = self.step(&name, async { Ok(tunnel.open(self.dial.address()).await) });
        opened.await.map_err(|time_out| tunnel.blame(time_out))??;
        Ok(tunnel.into_socket().0)
    }

    async fn connect(
        &self,
        candidates: Vec<SocketAddr>,
    ) -> Result<(R::Tcp, SocketAddr), ConnectError> {
        let connect = race::connect(&self.platform, self.dial.ticket(), candidates);
        let (socket, reached) = self.step("the TCP connect", connect).await?;
        // This fails only on a socket that is dead already, which its first use will report.
        let _ = socket.os_socket().0.set_tcp_nodelay(true);
        Ok((socket, reached))
    }

    /// The addresses of `host`: at least one.
    async fn resolve(&self, host: &Host) -> Result<Vec<IpAddr>, ConnectError> {
        let cause = match host {
            Host::Ip(ip) => return Ok(vec![*ip]),
            Host::Name(name, _) if name.needs_proxy() => {
                "a name under .onion or .i2p is reached only through Tor or I2P: set a proxy"
                    .to_owned()
            }
            Host::Name(name, family) => {
                return self.step("the look-up", self.look_up(name, *family)).await;
            }
            other => format!("this backend cannot dial {other}"),
        };
        Err(ConnectError::new(ConnectErrorKind::Unsupported, cause))
    }

    async fn look_up(&self, name: &Name, family: Family) -> Result<Vec<IpAddr>, ConnectError> {
        let failed = |cause| ConnectError::new(ConnectErrorKind::Lookup, cause);
        let found = self.platform.runtime().resolve(name.as_str()).await;
        let mut found = found.map_err(|error| {
            // A resolver that can open no file or socket says only that the name is not known.
            let sockets = [Domain::IPV4, Domain::IPV6]
                .map(|of| Socket::new(of, Type::STREAM, None).map(drop));
            failed(match sockets {
                [Err(shortage), Err(_)] => format!("{name}: no socket can be opened: {shortage}"),
                _ => format!("{name}: {error}"),
            })
            .with_source(error)
        })?;
        found.retain(|&ip| family.admits(ip));
        if found.is_empty() {
            return Err(failed(match family {
                Family::Any => format!("{name} has no address"),
                Family::V4 => format!("{name} has no IPv4 address"),
                Family::V6 => format!("{name} has no IPv6 address"),
            }));
        }
        Ok(found)
    }
}
