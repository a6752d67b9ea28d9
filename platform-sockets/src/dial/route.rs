//! The first step of a dial: from an address to a connected socket.

use std::net::SocketAddr;

use platform_core::{ConnectError, ConnectErrorKind, Family, Host, Name};

use super::{Dial, race};
use crate::{Runtime, TcpSocket};

impl<R: Runtime> Dial<R> {
    pub(super) async fn route(&self) -> Result<R::Tcp, ConnectError> {
        let connect = race::connect(&self.platform, self.candidates().await?);
        let socket = self.step("the TCP connect", connect).await?;
        // This fails only on a socket that is dead already, which its first use will report.
        let _ = socket.os_socket().0.set_tcp_nodelay(true);
        Ok(socket)
    }

    /// The socket addresses that may be dialled: at least one.
    pub(super) async fn candidates(&self) -> Result<Vec<SocketAddr>, ConnectError> {
        match self.address.host() {
            Host::Ip(ip) => Ok(vec![SocketAddr::new(*ip, self.address.port())]),
            Host::Name(name, family) => {
                let resolve = self.resolve(name, *family);
                self.step("the look-up", resolve).await
            }
            other => Err(unknown_host(other)),
        }
    }

    async fn resolve(&self, name: &Name, family: Family) -> Result<Vec<SocketAddr>, ConnectError> {
        let failed = |cause| ConnectError::new(ConnectErrorKind::Lookup, cause);
        let found = self.platform.runtime().resolve(name.as_str()).await;
        let found = found.map_err(|error| failed(format!("{name}: {error}")))?;

        let mut refusal = failed(match family {
            Family::Any => format!("{name} has no address"),
            Family::V4 => format!("{name} has no IPv4 address"),
            Family::V6 => format!("{name} has no IPv6 address"),
        });
        let mut allowed = Vec::new();
        for ip in found.into_iter().filter(|&ip| family.admits(ip)) {
            let policy = &self.platform.settings.policy;
            match policy.check_resolved(self.address.transport(), ip) {
                Ok(()) => allowed.push(SocketAddr::new(ip, self.address.port())),
                Err(ban) => {
                    let cause = format!("{name} is {ip}, and {}", ban.message());
                    refusal = ConnectError::new(ban.kind(), cause);
                }
            }
        }
        if allowed.is_empty() {
            return Err(refusal);
        }
        Ok(allowed)
    }
}

/// For a kind of host that a later `platform-core` has added.
fn unknown_host(host: &Host) -> ConnectError {
    let cause = format!("this backend cannot dial {host}");
    ConnectError::new(ConnectErrorKind::Unsupported, cause)
}
