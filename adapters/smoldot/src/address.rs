//! smoldot's addresses, as ours.

use platform_core::{Address, AddressError, AddressKind, Family, Host, HostKind, Transport};
use smoldot_light::platform::{self as smoldot, ConnectionType, DnsFamily, MultiStreamAddress};

pub(crate) fn kind(connection_type: ConnectionType) -> AddressKind {
    use {ConnectionType as Type, HostKind::*, Transport::*};
    let (transport, host, local) = match connection_type {
        Type::TcpIpv4 => (Tcp, Ipv4, false),
        Type::TcpIpv6 => (Tcp, Ipv6, false),
        Type::TcpDns => (Tcp, Name, false),
        Type::WebSocketIpv4 {
            remote_is_localhost,
        } => (WebSocket, Ipv4, remote_is_localhost),
        Type::WebSocketIpv6 {
            remote_is_localhost,
        } => (WebSocket, Ipv6, remote_is_localhost),
        Type::WebSocketDns {
            secure,
            remote_is_localhost,
        } => {
            let transport = if secure { SecureWebSocket } else { WebSocket };
            (transport, Name, remote_is_localhost)
        }
        Type::WebRtcIpv4 => (WebRtcDirect, Ipv4, false),
        Type::WebRtcIpv6 => (WebRtcDirect, Ipv6, false),
        Type::WebRtcDns => (WebRtcDirect, Name, false),
    };
    AddressKind::new(transport, host, local)
}

pub(crate) fn stream(address: smoldot::Address<'_>) -> Result<Address, AddressError> {
    Ok(match address {
        smoldot::Address::TcpIp { ip, port } => Address::tcp(ip, port),
        smoldot::Address::TcpDns { hostname, port } => {
            Address::tcp(host(hostname, Family::Any)?, port)
        }
        smoldot::Address::WebSocketIp { ip, port } => Address::websocket(ip, port),
        smoldot::Address::WebSocketDns {
            hostname,
            port,
            secure,
        } => {
            let host = host(hostname, Family::Any)?;
            if secure {
                Address::secure_websocket(host, port)
            } else {
                Address::websocket(host, port)
            }
        }
    })
}

pub(crate) fn multistream(address: MultiStreamAddress<'_>) -> Result<Address, AddressError> {
    Ok(match address {
        MultiStreamAddress::WebRtc {
            ip,
            port,
            remote_certificate_sha256,
        } => Address::webrtc_direct(ip, port, *remote_certificate_sha256),
        MultiStreamAddress::WebRtcDns {
            hostname,
            family,
            port,
            remote_certificate_sha256,
        } => {
            let family = match family {
                DnsFamily::Any => Family::Any,
                DnsFamily::Ipv4 => Family::V4,
                DnsFamily::Ipv6 => Family::V6,
            };
            Address::webrtc_direct(host(hostname, family)?, port, *remote_certificate_sha256)
        }
    })
}

/// Peers advertise these names, and smoldot passes on any text, an IP address included.
fn host(text: &str, family: Family) -> Result<Host, AddressError> {
    Ok(match text.parse()? {
        Host::Name(name, _) => Host::Name(name, family),
        ip => ip,
    })
}
