//! Where to dial.

mod error;
mod host;
mod identity;
mod ip;
mod kind;
mod multiaddress;
mod scan;
mod target;
mod url;

use alloc::{format, string::String, vec::Vec};
use core::{
    fmt,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    str::FromStr,
};

pub use error::{AddressError, AddressErrorKind};
use error::{Fault, Parsed};
pub use host::{Family, Host, Name};
pub use identity::PeerId;
pub use kind::{AddressKind, HostKind, Transport};
use target::Target;

const MAX_TEXT: usize = 4096;
const MAX_CERTHASHES: usize = 16;
const NO_PATH: &str = "only a WebSocket has a path";

/// A peer's address.
///
/// It is parsed from a multiaddress or a URL, and prints as a multiaddress that parses to the same
/// value. No part of it can alter a URL, a header or an SDP line. `docs/dialling.md` lists the
/// forms.
///
/// A path often holds an API key. `Display` shows it, so log [`redacted`](Self::redacted) or
/// `Debug`, which do not.
///
/// Parsing ignores white space round the text, a trailing slash, and the case of protocols and names. A peer
/// id may be in base58 or a CID, and may come before `/http-path`. rust-libp2p's `/x-parity-ws/PATH` and
/// `/x-parity-wss/PATH` are taken too. A path is sent as written, apart from what a URL cannot hold, but
/// JavaScript hosts resolve its `.` and `..`.
///
/// | Refused as | Text |
/// | --- | --- |
/// | Malformed | Above 4 KiB, or with a path that would print to more than 3,328 bytes |
/// | Malformed | `host:port`, which could be TCP or WebSocket |
/// | Malformed | A name that is not ASCII, or that ends in a number, such as `127.1` |
/// | Malformed | A URL with a fragment, or a `tcp://` or `tls://` URL with a path or with no port |
/// | Unsupported | Another protocol or scheme, such as `/dnsaddr`, bare `/quic-v1`, `/p2p-circuit` or `https://` |
/// | Unsupported | A URL with a user name or password, which [`DialOptions::from_url`](crate::DialOptions::from_url) takes |
///
/// ```
/// use platform_core::{Address, Transport};
///
/// let address: Address = "/dns/node.example/tcp/443/tls/ws".parse()?;
/// assert_eq!(address.transport(), Transport::SecureWebSocket);
/// assert_eq!(address, Address::secure_websocket("node.example".parse::<platform_core::Host>()?, 443));
/// assert_eq!(address.url().as_deref(), Some("wss://node.example/"));
/// # Ok::<(), platform_core::AddressError>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    host: Host,
    port: u16,
    transport: Transport,
    /// Only on WebSocket.
    target: Target,
    /// Only on TLS and secure WebSocket.
    server_name: Option<Name>,
    /// One on WebRTC, and any number on WebTransport.
    certhashes: Vec<[u8; 32]>,
    peer_id: Option<PeerId>,
}

impl Address {
    fn new(host: Host, port: u16, transport: Transport) -> Self {
        Self {
            host,
            port,
            transport,
            target: Target::default(),
            server_name: None,
            certhashes: Vec::new(),
            peer_id: None,
        }
    }

    /// A TCP address.
    pub fn tcp(host: impl Into<Host>, port: u16) -> Self {
        Self::new(host.into(), port, Transport::Tcp)
    }

    /// An address for TLS over TCP.
    pub fn tls(host: impl Into<Host>, port: u16) -> Self {
        Self::new(host.into(), port, Transport::Tls)
    }

    /// A `ws://` address, with the path `/`.
    pub fn websocket(host: impl Into<Host>, port: u16) -> Self {
        Self::new(host.into(), port, Transport::WebSocket)
    }

    /// A `wss://` address, with the path `/`.
    pub fn secure_websocket(host: impl Into<Host>, port: u16) -> Self {
        Self::new(host.into(), port, Transport::SecureWebSocket)
    }

    /// A WebRTC-direct address. `certhash` is the SHA-256 hash of the listener's certificate.
    pub fn webrtc_direct(host: impl Into<Host>, port: u16, certhash: [u8; 32]) -> Self {
        let mut address = Self::new(host.into(), port, Transport::WebRtcDirect);
        address.certhashes.push(certhash);
        address
    }

    /// A WebTransport address. Its certificate is checked against the roots, unless the address is
    /// given a [certhash](Self::with_certhash).
    pub fn webtransport(host: impl Into<Host>, port: u16) -> Self {
        Self::new(host.into(), port, Transport::WebTransport)
    }

    /// Adds the SHA-256 hash of a certificate that a WebTransport listener may show, of at most 16.
    pub fn with_certhash(mut self, certhash: [u8; 32]) -> Result<Self, AddressError> {
        if self.transport != Transport::WebTransport {
            return Err(Fault::malformed("only WebTransport takes more certhashes").into());
        }
        self.add_certhash(certhash)?;
        Ok(self)
    }

    fn add_certhash(&mut self, certhash: [u8; 32]) -> Parsed {
        if self.certhashes.len() == MAX_CERTHASHES {
            return Err(Fault::malformed("it has more than 16 certhashes"));
        }
        self.certhashes.push(certhash);
        Ok(())
    }

    /// Sets the path and query of a WebSocket address. What a URL cannot hold is percent-encoded.
    pub fn with_path(mut self, path: &str) -> Result<Self, AddressError> {
        if !self.transport.is_websocket() {
            return Err(Fault::malformed(NO_PATH).into());
        }
        self.target = Target::default();
        self.target.read(path.as_bytes(), false)?;
        Ok(self)
    }

    /// Sets the name under which a `tls` or `wss` host is addressed, in TLS and in HTTP.
    pub fn with_server_name(mut self, name: Name) -> Result<Self, AddressError> {
        if !matches!(self.transport, Transport::Tls | Transport::SecureWebSocket) {
            return Err(Fault::malformed("only tls and wss have a server name").into());
        }
        self.server_name = Some(name);
        Ok(self)
    }

    /// Sets the peer's identity. It is kept for the caller, and dialling ignores it.
    #[must_use]
    pub fn with_peer_id(mut self, peer_id: PeerId) -> Self {
        self.peer_id = Some(peer_id);
        self
    }

    /// The transport.
    pub fn transport(&self) -> Transport {
        self.transport
    }

    /// The IP address or name to dial.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// The TCP or UDP port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// A WebSocket's path and query, from the leading `/`, as they are sent.
    pub fn path(&self) -> Option<&str> {
        self.transport.is_websocket().then(|| self.target.as_str())
    }

    /// The name to use in TLS and HTTP instead of the host's.
    pub fn server_name(&self) -> Option<&Name> {
        self.server_name.as_ref()
    }

    /// The SHA-256 hashes of all the certificates that a WebRTC or WebTransport listener may show.
    /// A WebRTC address has exactly one. On WebTransport, Noise checks that the listener names each of them.
    pub fn certhashes(&self) -> &[[u8; 32]] {
        &self.certhashes
    }

    /// The peer's identity, if the address names it.
    pub fn peer_id(&self) -> Option<&PeerId> {
        self.peer_id.as_ref()
    }

    /// What [`Network::supports`](crate::Network::supports) asks about.
    pub fn kind(&self) -> AddressKind {
        AddressKind::new(self.transport, self.host.kind(), self.host.is_loopback())
    }

    /// A WebSocket's URL. Its host is the [`server_name`](Self::server_name) if there is one.
    pub fn url(&self) -> Option<String> {
        let (path, port) = (self.path()?, self.port);
        let scheme = self.transport.as_str();
        let mut url = match (&self.server_name, &self.host) {
            (Some(name), _) => format!("{scheme}://{name}"),
            (None, host @ Host::Ip(IpAddr::V6(_))) => format!("{scheme}://[{host}]"),
            (None, host) => format!("{scheme}://{host}"),
        };
        if port != url::default_port(self.transport) {
            url += &format!(":{port}");
        }
        Some(url + path)
    }

    /// The address for a log: it prints with `...` in place of a path and query.
    ///
    /// ```
    /// let address: platform_core::Address = "wss://node.example/v3/KEY".parse()?;
    /// assert_eq!(address.redacted().to_string(), "/dns/node.example/tcp/443/wss/http-path/...");
    /// # Ok::<(), platform_core::AddressError>(())
    /// ```
    pub fn redacted(&self) -> impl fmt::Display + '_ {
        fmt::from_fn(|f| multiaddress::print(self, Target::print_redacted, f))
    }

    /// Fills in a blank address.
    fn read(&mut self, text: &str) -> Parsed {
        if text.len() > MAX_TEXT {
            return Err(Fault::malformed("it is longer than 4096 bytes"));
        }
        // Files from Windows begin with a byte-order mark.
        match text
            .trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
            .as_bytes()
        {
            [] => Err(Fault::malformed("it is empty")),
            [b'/', protocols @ ..] => multiaddress::read(protocols, self),
            text => url::read(text, self),
        }
    }

    fn read_port(&mut self, text: &[u8]) -> Parsed {
        self.port = match scan::number(text, 10) {
            Some(port) => port,
            None if text.is_empty() => return Err(Fault::missing("port")),
            // What is not a number may be a password, or a path that has lost its slash.
            None => {
                let shown = if text.iter().all(u8::is_ascii_digit) {
                    text
                } else {
                    b"..."
                };
                return Err(Fault::invalid(shown, "a port from 0 to 65535"));
            }
        };
        Ok(())
    }
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let mut address = Self::tcp(Ipv4Addr::UNSPECIFIED, 0);
        address.read(text)?;
        Ok(address)
    }
}

/// A TCP address. An IPv6 address loses its scope and flow label.
impl From<SocketAddr> for Address {
    fn from(address: SocketAddr) -> Self {
        Self::tcp(address.ip(), address.port())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        multiaddress::print(self, Target::print, f)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Address({})", self.redacted())
    }
}
