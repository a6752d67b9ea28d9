//! Dialling through a proxy (rule 28), and being one.
//!
//! The bytes are those of real SOCKS5 and HTTP CONNECT, so a faulty proxy is ordinary code on a TCP port.

mod http;
mod server;
mod socks;

use std::{fmt::Display, net::IpAddr};

use platform_core::{
    Address, ConnectError, ConnectErrorKind as Kind, Dial, Host, Proxy, ProxyProtocol, prelude::*,
};

use super::socket::Socket;
use crate::handles::platform::SimPlatform;

/// Why there is no tunnel: [`Kind::Proxy`] if the proxy is at fault, or else what it found of the peer.
type Refusal = (Kind, String);

fn proxys_fault(cause: impl Display) -> Refusal {
    (Kind::Proxy, cause.to_string())
}

/// The peer's host and port, as a URL has them.
fn authority(host: &Host, port: u16) -> String {
    match host {
        Host::Ip(IpAddr::V6(ip)) => format!("[{ip}]:{port}"),
        host => format!("{host}:{port}"),
    }
}

impl SimPlatform {
    /// A socket that leads through `proxy` to the dial's peer.
    pub(super) async fn tunnel(&self, proxy: &Proxy, dial: &Dial) -> Result<Socket, ConnectError> {
        let peer = authority(dial.address().host(), dial.address().port());
        let asked = self.ask_proxy(proxy, dial, &peer).await;
        asked.map_err(|(kind, cause)| match kind {
            Kind::Proxy => ConnectError::new(kind, format!("{proxy}: {cause}")),
            _ => ConnectError::new(kind, format!("{proxy} did not reach {peer}: {cause}")),
        })
    }

    async fn ask_proxy(&self, proxy: &Proxy, dial: &Dial, peer: &str) -> Result<Socket, Refusal> {
        let (protocol, ticket) = (proxy.protocol(), dial.ticket());
        let greeting = async {
            let address = Address::tcp(proxy.host().clone(), proxy.port());
            let (mut socket, _) = self.reach(&address, ticket).await.map_err(proxys_fault)?;
            if protocol == ProxyProtocol::Socks5 {
                socks::greet(&mut socket, proxy.credentials()).await?;
            }
            Ok::<_, Refusal>(socket)
        };
        // Until the proxy has been told of the peer, a time-out is the proxy's own.
        let greeted = self
            .timeout(dial.limits().connect_timeout(), greeting)
            .await;
        let mut socket = greeted.map_err(|_| proxys_fault("it did not answer in time"))??;
        let asking = async {
            match protocol {
                ProxyProtocol::Socks5 => socks::connect(&mut socket, dial.address()).await,
                ProxyProtocol::Http => http::connect(&mut socket, peer, proxy.credentials()).await,
                _ => Err(proxys_fault("its protocol is not simulated")),
            }
        };
        self.step(ticket, &format!("the connect through {proxy}"), asking)
            .await?;
        Ok(socket)
    }
}
