//! Multiaddress text, such as `/dns/node.example/tcp/443/wss`.

use core::{fmt, net::IpAddr};

use super::{
    Address, Family, Host, Name, PeerId, Transport,
    error::{Fault, Parsed},
    identity,
    scan::{Scanner, is_one_of, is_word},
    target::Target,
};

/// In the wrong place, one of these is a slip.
const OURS: &str = "ip4 ip6 dns dns4 dns6 onion3 tcp udp tls sni ws wss http-path webrtc-direct webtransport certhash p2p";
/// Protocols that we lack. An error names no other word, since it may be a piece of a path.
const OTHERS: &str = "quic quic-v1 webrtc p2p-circuit http https noise unix onion \
    garlic32 garlic64 ip6zone memory";

/// The parts that are still to be parsed.
#[derive(Clone, Copy)]
struct Parts<'a>(Scanner<'a>);

impl<'a> Parts<'a> {
    fn next(&mut self) -> &'a [u8] {
        let part = self.0.until(b"/");
        self.0.skip(b'/');
        part
    }

    fn take(&mut self, protocol: &str) -> bool {
        let mut after = *self;
        let found = is_one_of(after.next(), protocol);
        if found {
            *self = after;
        }
        found
    }

    /// Fails unless the next part has something in it.
    fn require(&self, what: &str) -> Parsed {
        match self.0.0 {
            [] | [b'/', ..] => Err(Fault::missing(what)),
            _ => Ok(()),
        }
    }

    /// The error for whatever stands where `expected` should.
    fn unexpected(&mut self, expected: &str) -> Fault {
        if self.0.is_empty() {
            return Fault::missing(expected);
        }
        let part = self.next();
        let is_ours = is_one_of(part, OURS);
        let shown = if is_ours || is_one_of(part, OTHERS) {
            part
        } else {
            b"..."
        };
        if !is_ours && part.first().is_some_and(u8::is_ascii_alphabetic) && is_word(part, b"-") {
            Fault::unsupported("the protocol `")
                .show(shown)
                .and("` cannot be dialled in place of the ")
        } else {
            Fault::malformed("`/")
                .show(shown)
                .and("` stands in place of the ")
        }
        .and(expected)
    }
}

/// Reads what follows the leading slash into a blank `address`.
pub(super) fn read(text: &[u8], address: &mut Address) -> Parsed {
    let parts = &mut Parts(Scanner(text));
    let mut takes_path = false;
    if read_host_and_port(parts, address)? {
        takes_path = read_over_tcp(parts, address)?;
    } else {
        read_over_udp(parts, address)?;
    }
    if parts.take("p2p") || parts.take("ipfs") {
        parts.require("peer id")?;
        address.peer_id = Some(PeerId::parse(parts.next())?);
    }
    if takes_path && parts.take("http-path") {
        read_path(parts, address)?;
    }
    if !parts.0.is_empty() {
        return Err(parts.unexpected("end"));
    }
    Ok(())
}

/// Says whether the port is TCP's.
fn read_host_and_port(parts: &mut Parts<'_>, address: &mut Address) -> Parsed<bool> {
    let mut tcp = true;
    if parts.take("onion3") {
        address.host = Name::onion3(parts.0.until(b":/"))?.into();
        if !parts.0.skip(b':') {
            return Err(Fault::missing("port"));
        }
    } else {
        read_host(parts, &mut address.host)?;
        tcp = parts.take("tcp");
        if !tcp && !parts.take("udp") {
            return Err(parts.unexpected("/tcp or /udp port"));
        }
    }
    address.read_port(parts.next())?;
    Ok(tcp)
}

fn read_host(parts: &mut Parts<'_>, host: &mut Host) -> Parsed {
    let v4 = parts.take("ip4");
    if v4 || parts.take("ip6") {
        parts.require("IP address")?;
        return host.read_ip(parts.next(), if v4 { Family::V4 } else { Family::V6 });
    }
    for &family in &[Family::Any, Family::V4, Family::V6] {
        if parts.take(dns_protocol(family)) {
            return host.read(parts.next(), family);
        }
    }
    if parts.take("dnsaddr") {
        return Err(Fault::unsupported(
            "`dnsaddr` lists other addresses: look up the TXT records of _dnsaddr.NAME, and dial those",
        ));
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

/// Says whether a path may still come.
fn read_over_tcp(parts: &mut Parts<'_>, address: &mut Address) -> Parsed<bool> {
    let tls = parts.take("tls");
    if tls && parts.take("sni") {
        address.server_name = Some(Name::parse(parts.next())?);
    }
    let mut after = *parts;
    let protocol = after.next();
    address.transport = match (tls, is_one_of(protocol, "ws x-parity-ws")) {
        (true, true) => Transport::SecureWebSocket,
        (false, true) => Transport::WebSocket,
        (false, false) if is_one_of(protocol, "wss x-parity-wss") => Transport::SecureWebSocket,
        (false, false) => Transport::Tcp,
        (true, false) => Transport::Tls,
    };
    if !address.transport.is_websocket() {
        return Ok(false);
    }
    *parts = after;
    // The `x-parity` forms are how rust-libp2p writes a WebSocket with a path.
    let has_path = protocol.len() > "wss".len() || parts.take("http-path");
    if has_path {
        read_path(parts, address)?;
    }
    Ok(!has_path)
}

fn read_path(parts: &mut Parts<'_>, address: &mut Address) -> Parsed {
    parts.require("path")?;
    address.target.read(parts.next(), true)
}

fn read_over_udp(parts: &mut Parts<'_>, address: &mut Address) -> Parsed {
    let mut after = *parts;
    if after.take("quic-v1") && after.take("webtransport") {
        *parts = after;
        address.transport = Transport::WebTransport;
        while parts.take("certhash") {
            read_certhash(parts, address)?;
        }
        return Ok(());
    }
    if parts.0.is_empty() {
        return Err(Fault::unsupported(
            "/udp is dialled only with /webrtc-direct or /quic-v1/webtransport",
        ));
    }
    if !parts.take("webrtc-direct") {
        return Err(parts.unexpected("/webrtc-direct or /quic-v1/webtransport"));
    }
    if !parts.take("certhash") {
        return Err(parts.unexpected("certhash"));
    }
    address.transport = Transport::WebRtcDirect;
    read_certhash(parts, address)
}

fn read_certhash(parts: &mut Parts<'_>, address: &mut Address) -> Parsed {
    parts.require("certhash")?;
    let mut hash = [0; 32];
    identity::read_certhash(parts.next(), &mut hash)?;
    address.add_certhash(hash)
}

pub(super) fn print(
    address: &Address,
    print_target: fn(&Target, &mut fmt::Formatter<'_>) -> fmt::Result,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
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
        (Transport::WebTransport, _) => write!(f, "/udp/{port}/quic-v1/webtransport")?,
        (Transport::Tls, Some(name)) => write!(f, "/tcp/{port}/tls/sni/{name}")?,
        (_, Some(name)) => write!(f, "/tcp/{port}/tls/sni/{name}/ws")?,
        (other, None) => write!(f, "/tcp/{port}/{other}")?,
    }
    print_target(&address.target, f)?;
    for hash in &address.certhashes {
        identity::print_certhash(hash, f)?;
    }
    match &address.peer_id {
        Some(peer_id) => write!(f, "/p2p/{peer_id}"),
        None => Ok(()),
    }
}

#[cfg(feature = "multiaddr")]
impl TryFrom<&multiaddr::Multiaddr> for Address {
    type Error = super::AddressError;

    fn try_from(multiaddr: &multiaddr::Multiaddr) -> Result<Self, Self::Error> {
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
