//! What one dial asks for (rule 23).

use alloc::{format, string::String, vec::Vec};
use core::{fmt, time::Duration};

use base64ct::{Base64, Encoding};
use percent_encoding::percent_decode_str;

use crate::{
    Address, ConnectError, ConnectErrorKind, Framing, Limits, Need, OptionError, Proxy,
    WebRtcVersion,
};

/// The upgrade sets these headers itself, or would be misread with them. The same goes for every
/// header whose name begins with `Sec-WebSocket-`.
const OWNED_HEADERS: [&str; 5] = [
    "Connection",
    "Content-Length",
    "Host",
    "Transfer-Encoding",
    "Upgrade",
];

/// What one dial does differently from its platform: limits, headers, subprotocols, ALPN, a pin, a
/// proxy or a keep-alive.
///
/// Each is honoured, or the dial fails as `Unsupported` before anything is sent. `Debug` shows no
/// header's value.
///
/// ```
/// use platform_core::DialOptions;
///
/// let (address, options) = DialOptions::from_url("wss://me:secret@node.example/v1")?;
/// let options = options.with_header("Origin", "https://wallet.example")?.with_subprotocol("jsonrpc")?;
/// assert_eq!(address, "wss://node.example/v1".parse()?);
/// assert_eq!(options.headers().next(), Some(("Authorization", "Basic bWU6c2VjcmV0")));
/// assert!(options.with_header("X-Key", "a\r\nHost: b").is_err());
/// # Ok::<(), Box<dyn core::error::Error>>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct DialOptions {
    /// Replaces the platform's limits for this dial.
    pub limits: Option<Limits>,
    /// Who frames the substreams of a WebRTC connection.
    pub framing: Framing,
    /// Which WebRTC-direct handshake to use.
    pub webrtc_version: WebRtcVersion,
    headers: Vec<(String, String)>,
    subprotocols: Vec<String>,
    alpn: Vec<Vec<u8>>,
    pin: Option<[u8; 32]>,
    pub(super) probing: Probing,
    proxy: Option<Proxy>,
}

/// When a silent peer is probed, and when it is given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeepAlive {
    /// How long nothing may arrive before a probe leaves.
    pub silence: Duration,
    /// How long the peer then has to answer.
    pub answer: Duration,
}

/// 30 s of silence, and 30 s to answer.
impl Default for KeepAlive {
    fn default() -> Self {
        Self {
            silence: Duration::from_secs(30),
            answer: Duration::from_secs(30),
        }
    }
}

/// What a dial says about keep-alive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Probing {
    /// The default times, where the host can probe.
    #[default]
    WherePossible,
    Required(KeepAlive),
    Off,
}

/// RFC 9110, 5.6.2.
fn is_token(text: &str) -> bool {
    let fits = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    !text.is_empty() && text.bytes().all(fits)
}

impl DialOptions {
    /// Parses an address, and turns a URL's `user:password@` into Basic authentication.
    ///
    /// The two are percent-decoded, and do not enter the address. Text without them gives the
    /// default options.
    pub fn from_url(text: &str) -> Result<(Address, Self), ConnectError> {
        let parts = text.split_once("://").and_then(|(scheme, rest)| {
            let authority = rest.split(['/', '?', '#']).next()?;
            let (credentials, _) = authority.rsplit_once('@')?;
            Some((scheme, credentials, &rest[credentials.len() + 1..]))
        });
        let Some((scheme, credentials, rest)) = parts else {
            // A `/`, `?` or `#` in a password ends the authority before its `@`.
            let address = text.parse::<Address>();
            if address.is_err() && text.contains("://") && text.contains('@') {
                let cause =
                    "the URL is malformed: in a password, write / ? and # as %2F %3F and %23";
                return Err(ConnectError::new(ConnectErrorKind::Malformed, cause));
            }
            return Ok((address?, Self::default()));
        };
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let mut pair: Vec<u8> = percent_decode_str(user).collect();
        if pair.contains(&b':') {
            let cause = "Basic authentication allows no colon in the user name";
            return Err(ConnectError::new(ConnectErrorKind::Malformed, cause));
        }
        pair.push(b':');
        pair.extend(percent_decode_str(password));
        let value = format!("Basic {}", Base64::encode_string(&pair));
        let options = Self {
            headers: [("Authorization".into(), value)].into(),
            ..Self::default()
        };
        Ok((format!("{scheme}://{rest}").parse()?, options))
    }

    /// Sets [`limits`](Self::limits).
    #[must_use]
    pub fn with_limits(mut self, limits: Limits) -> Self {
        self.limits = Some(limits);
        self
    }

    /// Sets [`framing`](Self::framing).
    #[must_use]
    pub fn with_framing(mut self, framing: Framing) -> Self {
        self.framing = framing;
        self
    }

    /// Sets [`webrtc_version`](Self::webrtc_version).
    #[must_use]
    pub fn with_webrtc_version(mut self, version: WebRtcVersion) -> Self {
        self.webrtc_version = version;
        self
    }

    /// Sets a header of the WebSocket upgrade, in place of an earlier one of that name.
    ///
    /// The value must be printable ASCII, and loses the spaces at its ends. Headers that the upgrade
    /// owns are refused: `Host`, `Connection`, `Upgrade`, `Content-Length`, `Transfer-Encoding` and
    /// `Sec-WebSocket-*`. Browsers can send none.
    pub fn with_header(mut self, name: &str, value: &str) -> Result<Self, OptionError> {
        if !is_token(name) {
            let cause = "a header's name must be a word with no space, colon or line break";
            return Err(OptionError::new("header", cause));
        }
        let is_named = |other: &str| other.eq_ignore_ascii_case(name);
        let is_owned = OWNED_HEADERS.into_iter().any(is_named)
            || name.to_ascii_lowercase().starts_with("sec-websocket-");
        if is_owned {
            let cause = format!("the header {name} belongs to the WebSocket handshake");
            return Err(OptionError::new("header", cause));
        }
        if !value
            .bytes()
            .all(|byte| matches!(byte, b'\t' | b' '..=b'~'))
        {
            let cause = format!("the header {name} must be printable ASCII, with no line break");
            return Err(OptionError::new("header", cause));
        }
        self.headers.retain(|(other, _)| !is_named(other));
        self.headers.push((name.into(), value.trim_ascii().into()));
        Ok(self)
    }

    /// Takes all headers away, for a caller that sends them by other means, such as in an HTTP request.
    #[must_use]
    pub fn without_headers(mut self) -> Self {
        self.headers.clear();
        self
    }

    /// Offers a WebSocket subprotocol, after those offered so far.
    ///
    /// The dial fails unless the server chooses one, which [`Details`](crate::Details) then has.
    pub fn with_subprotocol(mut self, name: &str) -> Result<Self, OptionError> {
        if !is_token(name) {
            let cause = "a subprotocol must be one word, with no space, comma or line break";
            return Err(OptionError::new("subprotocol", cause));
        }
        if !self.subprotocols().any(|offered| offered == name) {
            self.subprotocols.push(name.into());
        }
        Ok(self)
    }

    /// Offers a protocol in the TLS handshake, such as `b"h2"`, after those offered so far.
    pub fn with_alpn(mut self, protocol: &[u8]) -> Result<Self, OptionError> {
        if !(1..=255).contains(&protocol.len()) {
            let cause = "an ALPN protocol must have from 1 to 255 bytes";
            return Err(OptionError::new("alpn", cause));
        }
        self.alpn.push(protocol.into());
        Ok(self)
    }

    /// Trusts only the certificate whose DER form has this SHA-256 hash, in place of the roots and
    /// of an earlier pin. [`parse_pin`](crate::parse_pin) reads one from text.
    ///
    /// Its names, dates and issuer do not count, but the server must prove that it has the key.
    #[must_use]
    pub fn with_pin(mut self, sha256: [u8; 32]) -> Self {
        self.pin = Some(sha256);
        self
    }

    /// Probes the peer after so much `silence`, and resets the stream if no `answer` comes in time.
    ///
    /// Without this call both times are 30 s, wherever the host can probe. With it, the dial fails where
    /// the host cannot.
    ///
    /// On TCP and TLS the times are rounded up to whole seconds, at most 32,767, and up to 10 probes are spread
    /// over `answer`. Through a proxy those probes would not reach the peer, so that dial is `Unsupported`.
    pub fn with_keep_alive(
        mut self,
        silence: Duration,
        answer: Duration,
    ) -> Result<Self, OptionError> {
        if silence.is_zero() || answer.is_zero() {
            let cause = "both times of a keep-alive must be above zero";
            return Err(OptionError::new("keep_alive", cause));
        }
        self.probing = Probing::Required(KeepAlive { silence, answer });
        Ok(self)
    }

    /// Never probes the peer, so a wait on one that has died can last for ever.
    #[must_use]
    pub fn without_keep_alive(mut self) -> Self {
        self.probing = Probing::Off;
        self
    }

    /// Dials through `proxy`, in place of the platform's if it has one.
    #[must_use]
    pub fn with_proxy(mut self, proxy: Proxy) -> Self {
        self.proxy = Some(proxy);
        self
    }

    /// The names and values of the headers to send.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter().map(|(name, value)| (&**name, &**value))
    }

    /// The subprotocols to offer, the most wanted first.
    pub fn subprotocols(&self) -> impl Iterator<Item = &str> {
        self.subprotocols.iter().map(String::as_str)
    }

    /// The ALPN protocols to offer, the most wanted first.
    pub fn alpn(&self) -> impl Iterator<Item = &[u8]> {
        self.alpn.iter().map(Vec::as_slice)
    }

    /// The SHA-256 hash of the one certificate to trust.
    pub fn pin(&self) -> Option<&[u8; 32]> {
        self.pin.as_ref()
    }

    /// The times of the keep-alive, which a host that cannot probe does not keep. `None` if it is turned off.
    pub fn keep_alive(&self) -> Option<KeepAlive> {
        match self.probing {
            Probing::WherePossible => Some(KeepAlive::default()),
            Probing::Required(times) => Some(times),
            Probing::Off => None,
        }
    }

    /// The proxy to dial through.
    pub fn proxy(&self) -> Option<&Proxy> {
        self.proxy.as_ref()
    }

    /// What a backend must honour to take these options.
    pub(super) fn needs(&self) -> impl Iterator<Item = Need> {
        let asked = [
            (Need::Headers, !self.headers.is_empty()),
            (Need::Subprotocols, !self.subprotocols.is_empty()),
            (Need::Alpn, !self.alpn.is_empty()),
            (Need::Pin, self.pin.is_some()),
            (
                Need::KeepAlive,
                matches!(self.probing, Probing::Required(_)),
            ),
            (Need::Proxy, self.proxy.is_some()),
        ];
        let asked = asked.into_iter();
        asked.filter_map(|(need, is_asked)| is_asked.then_some(need))
    }
}

impl fmt::Debug for DialOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.headers().map(|(name, _)| name).collect();
        // Subprotocols are left out, since a browser passes a token as one.
        f.debug_struct("DialOptions")
            .field("limits", &self.limits)
            .field("framing", &self.framing)
            .field("webrtc_version", &self.webrtc_version)
            .field("headers", &names)
            .field("keep_alive", &self.probing)
            .field("proxy", &self.proxy)
            .finish_non_exhaustive()
    }
}
