//! Both sides of the TLS handshake and of the WebSocket upgrade.
//!
//! The upgrade is real HTTP, so a peer on a bare port can answer it by hand. TLS is a stand-in of the
//! same shape, which takes one round trip and encrypts nothing.

use std::fmt::{self, Write};

use platform_core::{
    Address, ConnectError, ConnectErrorKind, Details, DialOptions, Host, Transport, parse_pin,
};

use super::socket::Socket;

const MAX_HEAD: usize = 64 * 1024;
const TLS_HELLO: &str = "TLS hello";
const TLS_REPLY: &str = "TLS certificate";
/// The example in RFC 6455. A key only defeats caches, and there are none.
const KEY: &str = "dGhlIHNhbXBsZSBub25jZQ==";
const ACCEPT: &str = "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=";
const SUBPROTOCOL: &str = "Sec-WebSocket-Protocol";

/// What a dialler finds when it checks a tls, wss or WebTransport listener's certificate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Certificate {
    /// Nothing is wrong with it.
    #[default]
    Valid,
    /// No trusted authority has signed it.
    Untrusted,
    /// It is for another name.
    Misnamed,
    /// It is no longer valid.
    Expired,
    /// It is valid for more than the 14 days that a WebTransport certhash allows. Nothing else minds that.
    LongLived,
}

impl Certificate {
    /// What a check against the roots finds.
    pub(super) fn flaw(self) -> Option<&'static str> {
        match self {
            Self::Valid | Self::LongLived => None,
            Self::Untrusted => Some("is not from a trusted authority"),
            Self::Misnamed => Some("is for another name"),
            Self::Expired => Some("has expired"),
        }
    }
}

/// A first line, and headers.
pub(super) struct Head(String);

impl Head {
    pub(super) fn new(first_line: &str) -> Self {
        Self(format!("{first_line}\r\n"))
    }

    pub(super) fn add(&mut self, name: &str, value: impl fmt::Display) {
        let _ = write!(self.0, "{name}: {value}\r\n");
    }

    pub(super) fn send(self, socket: &Socket) {
        socket.write((self.0 + "\r\n").as_bytes());
    }

    /// Fails as soon as the bytes cannot begin with `start`. The error says what the peer did.
    pub(super) async fn read(socket: &mut Socket, start: &str) -> Result<Self, String> {
        let mut bytes = Vec::new();
        while bytes.len() < MAX_HEAD {
            let searched = bytes.len().saturating_sub(3);
            let more = socket.read().await.map_err(|reset| reset.to_string())?;
            bytes.extend(more.ok_or("the peer hung up")?);
            if bytes.iter().zip(start.bytes()).any(|(a, b)| *a != b) {
                return Err("the peer speaks another protocol".into());
            }
            if let Some(end) = bytes[searched..].windows(4).position(|w| w == b"\r\n\r\n") {
                socket.put_back(bytes.split_off(searched + end + 4));
                return Ok(Self(String::from_utf8_lossy(&bytes).trim_end().into()));
            }
        }
        Err("the peer's headers have no end".into())
    }

    /// The second word of the first line: a request's target, or a reply's status.
    pub(super) fn second_word(&self) -> &str {
        self.0.split_whitespace().nth(1).unwrap_or_default()
    }

    fn headers(&self) -> &str {
        self.0.split_once('\n').map_or("", |(_, rest)| rest)
    }

    fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let headers = self
            .headers()
            .lines()
            .filter_map(|line| line.split_once(':'));
        headers
            .filter_map(move |(key, value)| key.eq_ignore_ascii_case(name).then_some(value.trim()))
    }

    pub(super) fn get<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.values(name).next()
    }
}

pub(crate) fn is_secure(transport: Transport) -> bool {
    matches!(transport, Transport::Tls | Transport::SecureWebSocket)
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The dialler's side of TLS. It puts the certificate's hash and the ALPN protocol in `details`.
pub(crate) async fn secure(
    socket: &mut Socket,
    options: &DialOptions,
    details: &mut Details,
) -> Result<(), ConnectError> {
    let fail = |cause: String| ConnectError::new(ConnectErrorKind::Tls, cause);
    let mut hello = Head::new(TLS_HELLO);
    options.alpn().for_each(|name| hello.add("alpn", hex(name)));
    hello.send(socket);
    let reply = Head::read(socket, TLS_REPLY).await.map_err(fail)?;
    let sha256 = reply.get("hash").and_then(|hash| parse_pin(hash).ok());
    details.certificate_sha256 = sha256;
    let flaw = match options.pin() {
        Some(pin) => (reply.get("hash") != Some(&hex(pin))).then_some("is not the pinned one"),
        None => reply.get("flaw"),
    };
    if let Some(flaw) = flaw {
        let error = fail(format!("the certificate {flaw}"));
        return Err(sha256
            .into_iter()
            .fold(error, ConnectError::with_certificate_sha256));
    }
    let Some(chosen) = reply.get("alpn") else {
        return Ok(());
    };
    let agreed = options.alpn().find(|name| hex(name) == chosen);
    let agreed = agreed.ok_or_else(|| fail("the peer speaks none of the ALPN protocols".into()))?;
    details.alpn = Some(agreed.into());
    Ok(())
}

/// The dialler's side of the upgrade. It gives the subprotocol that was chosen.
pub(crate) async fn upgrade(
    socket: &mut Socket,
    address: &Address,
    options: &DialOptions,
) -> Result<Option<String>, ConnectError> {
    let fail = |cause: String| ConnectError::new(ConnectErrorKind::Handshake, cause);
    let mut head = Head::new(&format!("GET {} HTTP/1.1", address.path().unwrap_or("/")));
    let authority = match (address.server_name(), address.host()) {
        (Some(name), _) => format!("{name}:{}", address.port()),
        (None, Host::Ip(ip)) => std::net::SocketAddr::new(*ip, address.port()).to_string(),
        (None, host) => format!("{host}:{}", address.port()),
    };
    options
        .headers()
        .for_each(|(name, value)| head.add(name, value));
    for (name, value) in [
        ("Host", &*authority),
        ("User-Agent", env!("CARGO_PKG_NAME")),
        ("Connection", "Upgrade"),
        ("Upgrade", "websocket"),
        ("Sec-WebSocket-Version", "13"),
        ("Sec-WebSocket-Key", KEY),
    ] {
        if head.get(name).is_none() {
            head.add(name, value);
        }
    }
    let offered: Vec<_> = options.subprotocols().collect();
    if !offered.is_empty() {
        head.add(SUBPROTOCOL, offered.join(", "));
    }
    head.send(socket);

    let reply = Head::read(socket, "HTTP/1.").await.map_err(fail)?;
    let status = reply.second_word().parse();
    match (status, reply.get(SUBPROTOCOL)) {
        (Ok(101), None) if offered.is_empty() => Ok(None),
        (Ok(101), Some(chosen)) if offered.contains(&chosen) => Ok(Some(chosen.into())),
        (Ok(101), _) => Err(fail(
            "the server chose no subprotocol that was offered".into(),
        )),
        (Ok(status), _) => Err(ConnectError::http_refusal(status, reply.headers())),
        _ => Err(fail("the reply has no status".into())),
    }
}

/// How a listener answers. Its methods give `None` if the handshake fails, which the dialler reports.
#[derive(Clone)]
pub(crate) struct Answers {
    pub(crate) certificate: Certificate,
    pub(crate) certificate_hash: [u8; 32],
    pub(crate) alpn: Vec<Vec<u8>>,
    pub(crate) subprotocols: Vec<String>,
    /// The answer to WebTransport's CONNECT.
    pub(crate) connect_status: u16,
}

impl Answers {
    /// Gives the ALPN protocol that was agreed.
    pub(crate) async fn secure(&self, socket: &mut Socket) -> Option<Option<Vec<u8>>> {
        let hello = Head::read(socket, TLS_HELLO).await.ok()?;
        let mut reply = Head::new(TLS_REPLY);
        reply.add("hash", hex(&self.certificate_hash));
        if let Some(flaw) = self.certificate.flaw() {
            reply.add("flaw", flaw);
        }
        let offered: Vec<_> = hello.values("alpn").collect();
        let mut own = self.alpn.iter().map(Vec::as_slice);
        let chosen = own.find(|name| offered.contains(&&*hex(name)));
        let must_agree = !offered.is_empty() && !self.alpn.is_empty();
        if must_agree {
            reply.add("alpn", hex(chosen.unwrap_or_default()));
        }
        reply.send(socket);
        (chosen.is_some() || !must_agree).then(|| chosen.map(Vec::from))
    }

    /// Gives the subprotocol that was chosen.
    pub(crate) async fn upgrade(&self, socket: &mut Socket) -> Option<Option<String>> {
        let request = Head::read(socket, "GET ").await.ok()?;
        let offered = request.values(SUBPROTOCOL).flat_map(|list| list.split(','));
        let offered: Vec<_> = offered.map(str::trim).collect();
        let chosen = match &self.subprotocols[..] {
            [] => offered.first().copied(),
            own => own
                .iter()
                .map(String::as_str)
                .find(|name| offered.contains(name)),
        };
        let mut reply = Head::new("HTTP/1.1 101 Switching Protocols");
        reply.add("Connection", "Upgrade");
        reply.add("Upgrade", "websocket");
        reply.add("Sec-WebSocket-Accept", ACCEPT);
        chosen.inspect(|name| reply.add(SUBPROTOCOL, name));
        reply.send(socket);
        Some(chosen.map(String::from))
    }
}
