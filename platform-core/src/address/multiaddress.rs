//! Multiaddress text, such as `/dns/node.example/tcp/443/wss`.

use core::{fmt, net::IpAddr};

use percent_encoding::percent_decode_str;

use super::{
    Address, AddressError, AddressErrorKind, Family, Host, Target, Transport, error::printable,
    identity, parse_port, split_before,
};

/// In the wrong place, one of these is a slip. Any other name is a protocol that we lack.
const KNOWN: &[u8] =
    b"ip4 ip6 dns dns4 dns6 tcp udp tls sni ws wss http-path webrtc-direct certhash p2p";

/// The parts that are still to be parsed.
struct Parts<'a>(&'a str);

impl<'a> Parts<'a> {
    fn peek(&self) -> &'a str {
        split_before(self.0, b"/").0
    }

    fn next(&mut self) -> &'a str {
        let (part, rest) = split_before(self.0, b"/");
        self.0 = rest.strip_prefix('/').unwrap_or(rest);
        part
    }

    fn take(&mut self, protocol: &str) -> bool {
        let found = self.peek().eq_ignore_ascii_case(protocol);
        if found {
            self.next();
        }
        found
    }

    fn value(&mut self, what: &str) -> Result<&'a str, AddressError> {
        match self.next() {
            "" => Err(AddressError::missing(what)),
            value => Ok(value),
        }
    }

    /// The error for whatever stands where `expected` should.
    fn unexpected(&self, expected: &str) -> AddressError {
        let part = self.peek();
        let is_known = |known: &[u8]| known.eq_ignore_ascii_case(part.as_bytes());
        let is_name = part.bytes().next().is_some_and(|b| b.is_ascii_alphabetic())
            && part.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
        if self.0.is_empty() {
            AddressError::missing(expected)
        } else if is_name && !KNOWN.split(|&byte| byte == b' ').any(is_known) {
            let parts = ["the protocol `", &printable(part), "` cannot be dialled"];
            AddressError::new(AddressErrorKind::Unsupported, &parts)
        } else {
            let parts = [
                "`/",
                &printable(part),
                "` stands in place of the ",
                expected,
            ];
            AddressError::new(AddressErrorKind::Malformed, &parts)
        }
    }
}

/// Parses what follows the leading slash.
pub(super) fn parse(text: &str) -> Result<Address, AddressError> {
    let parts = &mut Parts(text);
    let host = parse_host(parts)?;
    let mut address = if parts.take("tcp") {
        let mut address = Address::tcp(host, parse_port(parts.next())?);
        parse_over_tcp(parts, &mut address)?;
        address
    } else if parts.take("udp") {
        let port = parse_port(parts.next())?;
        Address::webrtc_direct(host, port, parse_over_udp(parts)?)
    } else {
        return Err(parts.unexpected("/tcp or /udp port"));
    };
    if parts.take("p2p") || parts.take("ipfs") {
        address.peer_id = Some(parts.value("peer id")?.parse()?);
    }
    match parts.0 {
        "" => Ok(address),
        _ => Err(parts.unexpected("end")),
    }
}

fn parse_host(parts: &mut Parts<'_>) -> Result<Host, AddressError> {
    for (protocol, family) in [("ip4", Family::V4), ("ip6", Family::V6)] {
        if parts.take(protocol) {
            return Host::parse_ip(parts.value("IP address")?, family);
        }
    }
    for family in [Family::Any, Family::V4, Family::V6] {
        if parts.take(dns_protocol(family)) {
            return Host::parse(parts.next(), family);
        }
    }
    Err(parts.unexpected("/ip4, /ip6 or /dns host"))
}

fn dns_protocol(family: Family) -> &'static str {
    match family {
        Family::Any => "dns",
        Family::V4 => "dns4",
        Family::V6 => "dns6",
    }
}

fn parse_over_tcp(parts: &mut Parts<'_>, address: &mut Address) -> Result<(), AddressError> {
    let tls = parts.take("tls");
    if tls && parts.take("sni") {
        address.server_name = Some(parts.next().parse()?);
    }
    // The `x-parity` forms are how rust-libp2p writes a WebSocket with a path.
    let (secure, has_path) = if parts.take("ws") {
        (tls, parts.take("http-path"))
    } else if parts.take("x-parity-ws") {
        (tls, true)
    } else if tls && parts.0.is_empty() {
        return Err(AddressError::unsupported("/tls is dialled only with /ws"));
    } else if tls {
        return Err(parts.unexpected("/ws"));
    } else if parts.take("wss") {
        (true, parts.take("http-path"))
    } else if parts.take("x-parity-wss") {
        (true, true)
    } else {
        return Ok(());
    };
    address.transport = match secure {
        true => Transport::SecureWebSocket,
        false => Transport::WebSocket,
    };
    if has_path {
        address.target = Target::new(percent_decode_str(parts.value("path")?))?;
    }
    Ok(())
}

fn parse_over_udp(parts: &mut Parts<'_>) -> Result<[u8; 32], AddressError> {
    if parts.0.is_empty() {
        return Err(AddressError::unsupported(
            "/udp is dialled only with /webrtc-direct",
        ));
    }
    if !parts.take("webrtc-direct") {
        return Err(parts.unexpected("/webrtc-direct"));
    }
    if !parts.take("certhash") {
        return Err(parts.unexpected("certhash"));
    }
    identity::parse_certhash(parts.value("certhash")?)
}

pub(super) fn print(address: &Address, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let Address { host, port, .. } = address;
    let protocol = match host {
        Host::Ip(IpAddr::V4(_)) => "ip4",
        Host::Ip(IpAddr::V6(_)) => "ip6",
        Host::Name(_, family) => dns_protocol(*family),
    };
    write!(f, "/{protocol}/{host}")?;
    match (address.transport, &address.server_name) {
        (Transport::Tcp, _) => write!(f, "/tcp/{port}")?,
        (Transport::WebRtcDirect, _) => write!(f, "/udp/{port}/webrtc-direct")?,
        (_, Some(name)) => write!(f, "/tcp/{port}/tls/sni/{name}/ws")?,
        (websocket, None) => write!(f, "/tcp/{port}/{}", websocket.as_str())?,
    }
    address.target.print(f)?;
    if let Some(hash) = &address.certhash {
        identity::print_certhash(hash, f)?;
    }
    match &address.peer_id {
        Some(peer_id) => write!(f, "/p2p/{peer_id}"),
        None => Ok(()),
    }
}

#[cfg(feature = "multiaddr")]
impl TryFrom<&multiaddr::Multiaddr> for Address {
    type Error = AddressError;

    fn try_from(multiaddr: &multiaddr::Multiaddr) -> Result<Self, AddressError> {
        use alloc::string::ToString;
        use multiaddr::Protocol::{Dns, Dns4, Dns6, Sni};

        // In the binary form a name can hold a slash, which as text would read as more protocols.
        for protocol in multiaddr {
            if let Dns(name) | Dns4(name) | Dns6(name) | Sni(name) = protocol {
                name.parse::<Host>()?;
            }
        }
        multiaddr.to_string().parse()
    }
}
