//! Why a dial failed.

use alloc::{borrow::Cow, boxed::Box, format, string::String};
use core::{error::Error, fmt};

use crate::{AddressError, AddressErrorKind, source::Source};

/// The most of a header that a message shows.
const MAX_SHOWN: usize = 80;

/// A failed dial (rule 19).
#[derive(Clone, PartialEq, Eq)]
pub struct ConnectError(Box<Parts>);

/// Boxed, so that a `Result` is no larger for its error.
#[derive(Clone, PartialEq, Eq)]
struct Parts {
    kind: ConnectErrorKind,
    message: Cow<'static, str>,
    http_status: Option<u16>,
    /// A line of `name:value` for each header.
    http_headers: String,
    certificate_sha256: Option<[u8; 32]>,
    source: Source,
}

/// The part of a [`ConnectError`] that code can match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConnectErrorKind {
    /// The text is not an address.
    Malformed,
    /// This platform, or this method of it, cannot dial such an address.
    Unsupported,
    /// The [`Policy`](crate::Policy) forbids the address.
    Forbidden,
    /// The name did not resolve.
    Lookup,
    /// The host answered that nothing listens on the port.
    Refused,
    /// The TLS handshake failed, as it does for a certificate that is not trusted.
    Tls,
    /// The WebSocket handshake failed.
    Handshake,
    /// The connect time-out passed.
    TimedOut,
    /// Any other failure to reach the peer, and any whose cause the host hides.
    Unreachable,
    /// The proxy failed or would not serve, which says nothing of the peer.
    Proxy,
    /// The platform was told that the [network has changed](crate::Network::network_changed).
    ConnectionLost,
    /// The platform has been [shut down](crate::Network::shutdown), so no later dial will succeed.
    ShutDown,
}

impl ConnectErrorKind {
    /// Every kind, for a loop over a platform's [`Counts`](crate::Counts).
    pub const ALL: &[Self] = &[
        Self::Malformed,
        Self::Unsupported,
        Self::Forbidden,
        Self::Lookup,
        Self::Refused,
        Self::Tls,
        Self::Handshake,
        Self::TimedOut,
        Self::Unreachable,
        Self::Proxy,
        Self::ConnectionLost,
        Self::ShutDown,
    ];

    pub(crate) const fn as_str(self) -> &'static str {
        match self {
            Self::Malformed => AddressErrorKind::Malformed.as_str(),
            Self::Unsupported => AddressErrorKind::Unsupported.as_str(),
            Self::Forbidden => "forbidden address",
            Self::Lookup => "look-up failed",
            Self::Refused => "connection refused",
            Self::Tls => "TLS failed",
            Self::Handshake => "handshake failed",
            Self::TimedOut => "timed out",
            Self::Unreachable => "unreachable",
            Self::Proxy => "proxy failed",
            Self::ConnectionLost => "connection lost",
            Self::ShutDown => "the platform has shut down",
        }
    }
}

impl ConnectError {
    /// An error whose `message` names the cause.
    pub fn new(kind: ConnectErrorKind, message: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(Parts {
            kind,
            message: message.into(),
            http_status: None,
            http_headers: String::new(),
            certificate_sha256: None,
            source: Source::default(),
        }))
    }

    /// For a backend: the server answered the WebSocket upgrade with `status`, and with `headers`,
    /// which has a line of `name: value` for each.
    ///
    /// The message gives the status, the wait that is asked for, and the origin of a redirect.
    pub fn http_refusal(status: u16, headers: impl Into<String>) -> Self {
        let mut error = Self::new(ConnectErrorKind::Handshake, "");
        error.0.http_status = Some(status);
        error.0.http_headers = headers.into();
        let mut message = format!(
            "the server answered HTTP {}, and did not upgrade",
            u32::from(status)
        );
        if let Some(wait) = error.header_bytes("retry-after") {
            message += "; Retry-After: ";
            push_printable(&mut message, wait);
        }
        if (300..400).contains(&status)
            && let Some(location) = error.header_bytes("location")
        {
            let (scheme, host) = origin(location).unwrap_or((b"another path", b""));
            message += "; it redirects to ";
            push_printable(&mut message, scheme);
            push_printable(&mut message, host);
        }
        error.0.message = message.into();
        error
    }

    /// Adds the error that caused it, such as the system's, for [`Error::source`] to give.
    #[cfg(feature = "std")]
    #[must_use]
    pub fn with_source(mut self, source: impl Error + Send + Sync + 'static) -> Self {
        self.0.source = Source::new(source);
        self
    }

    /// For a backend: sets [`certificate_sha256`](Self::certificate_sha256).
    #[must_use]
    pub fn with_certificate_sha256(mut self, sha256: [u8; 32]) -> Self {
        self.0.certificate_sha256 = Some(sha256);
        self
    }

    /// The SHA-256 of the certificate for which a tls or wss dial failed, as
    /// [`with_pin`](crate::DialOptions::with_pin) takes it. Browsers hide it.
    ///
    /// Anyone on the path can have sent that certificate. So pin it only if the server has no pin yet, or
    /// the user has checked it.
    pub fn certificate_sha256(&self) -> Option<[u8; 32]> {
        self.0.certificate_sha256
    }

    /// The status with which a server refused the WebSocket upgrade. Browsers hide it.
    ///
    /// A redirect is reported like this too, and is never followed.
    pub fn http_status(&self) -> Option<u16> {
        self.0.http_status
    }

    /// The names and values of that refusal's headers. `Debug` and `Display` leave them out.
    pub fn http_headers(&self) -> impl Iterator<Item = (&str, &str)> {
        let headers = self.0.http_headers.split('\n');
        let headers = headers.filter_map(|line| line.split_once(':'));
        headers.map(|(name, value)| (name, value.trim_ascii()))
    }

    /// The first of those headers with this name, in any case.
    pub fn http_header(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.header_bytes(name)?).ok()
    }

    /// Every wasm module words a refusal, and searching a `str` would cost each a kilobyte more.
    fn header_bytes(&self, name: &str) -> Option<&[u8]> {
        let mut lines = self.0.http_headers.as_bytes().split(|&byte| byte == b'\n');
        lines.find_map(|line| match line.split_at_checked(name.len())? {
            (start, [b':', value @ ..]) if start.eq_ignore_ascii_case(name.as_bytes()) => {
                Some(value.trim_ascii())
            }
            _ => None,
        })
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ConnectErrorKind {
        self.0.kind
    }

    /// The cause, for people.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

/// Adds the start of a server's text to `message`, fit for a log line.
fn push_printable(message: &mut String, text: &[u8]) {
    for &byte in text.iter().take(MAX_SHOWN) {
        message.push(match byte {
            b' '..=b'~' => char::from(byte),
            _ => '?',
        });
    }
}

/// A URL's scheme with its slashes, and its host and port. All the rest may hold a key.
fn origin(url: &[u8]) -> Option<(&[u8], &[u8])> {
    let is_end = |byte: &u8| matches!(byte, b'/' | b'\\' | b'?' | b'#');
    let (scheme, rest) = url.split_at_checked(url.iter().position(is_end)? + "//".len())?;
    let authority = rest.split(is_end).next()?;
    let host = authority.rsplit(|&byte| byte == b'@').next()?;
    (scheme == b"//" || scheme.ends_with(b"://")).then_some((scheme, host))
}

impl fmt::Display for ConnectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0.kind.as_str(), self.0.message)
    }
}

impl Error for ConnectError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source.get()
    }
}

impl fmt::Debug for ConnectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectError")
            .field("kind", &self.0.kind)
            .field("message", &self.0.message)
            .finish()
    }
}

impl From<AddressError> for ConnectError {
    fn from(error: AddressError) -> Self {
        let kind = match error.kind {
            AddressErrorKind::Malformed => ConnectErrorKind::Malformed,
            AddressErrorKind::Unsupported => ConnectErrorKind::Unsupported,
        };
        Self::new(kind, error.message)
    }
}
