//! Why a dial failed.

use alloc::{borrow::Cow, boxed::Box, string::String};
use core::fmt::{self, Write};

use crate::{AddressError, AddressErrorKind};

/// The most of a header that a message shows.
const MAX_SHOWN: usize = 80;

/// A failed dial (rule 19).
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}: {}", self.kind().as_str(), self.message())]
pub struct ConnectError(Box<Parts>);

/// Boxed, because each move of a large value is code in a wasm module.
#[derive(Clone, PartialEq, Eq)]
struct Parts {
    kind: ConnectErrorKind,
    message: Cow<'static, str>,
    http_status: Option<u16>,
    /// A line of `name:value` for each header. One string keeps a wasm module small.
    http_headers: String,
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
}

impl ConnectErrorKind {
    const fn as_str(self) -> &'static str {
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
        }))
    }

    /// For a backend: the server answered the WebSocket upgrade with `status`, and with `headers`,
    /// which has a line of `name: value` for each.
    ///
    /// The message gives the status, the wait that is asked for, and the origin of a redirect.
    pub fn http_refusal(status: u16, headers: impl Into<String>) -> Self {
        let error = Self::new(ConnectErrorKind::Handshake, "");
        let mut error = error.with_http_answer(status, headers.into());
        let mut message = String::new();
        let _ = write!(
            message,
            "the server answered HTTP {status}, and did not upgrade"
        );
        let mut add = |words: &str, value: &[u8]| {
            message.push_str(words);
            let shown = value.iter().take(MAX_SHOWN);
            message.extend(shown.map(|&byte| match byte {
                b' '..=b'~' => char::from(byte),
                _ => '?',
            }));
        };
        if let Some(wait) = error.http_header("retry-after") {
            add("; Retry-After: ", wait.as_bytes());
        }
        if let (300..400, Some(location)) = (status, error.http_header("location")) {
            let (scheme, host) = origin(location.as_bytes()).unwrap_or((b"another path", b""));
            add("; it redirects to ", scheme);
            add("", host);
        }
        error.0.message = message.into();
        error
    }

    /// For `backend-wasm`, whose host writes the message, which keeps that code out of each module.
    #[doc(hidden)]
    #[must_use]
    pub fn with_http_answer(mut self, status: u16, headers: String) -> Self {
        (self.0.http_status, self.0.http_headers) = (Some(status), headers);
        self
    }

    /// The status with which a server refused the WebSocket upgrade. Browsers hide it.
    ///
    /// A redirect is reported like this too, and is never followed.
    pub fn http_status(&self) -> Option<u16> {
        self.0.http_status
    }

    /// The names and values of that refusal's headers. `Debug` and `Display` leave them out.
    pub fn http_headers(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut rest = self.0.http_headers.as_str();
        core::iter::from_fn(move || {
            let name = split_off(&mut rest, b':');
            let value = split_off(&mut rest, b'\n').trim_ascii();
            (!name.is_empty()).then_some((name, value))
        })
    }

    /// The first of those headers with this name, in any case.
    pub fn http_header(&self, name: &str) -> Option<&str> {
        let is_named = |(other, _): &(&str, _)| other.eq_ignore_ascii_case(name);
        Some(self.http_headers().find(is_named)?.1)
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

/// Takes what comes before `separator` from `text`, and the separator. The searches of `str` would
/// add a kilobyte to a wasm module.
fn split_off<'a>(text: &mut &'a str, separator: u8) -> &'a str {
    let end = text.bytes().take_while(|&byte| byte != separator).count();
    let before = text.get(..end).unwrap_or_default();
    *text = text.get(end + 1..).unwrap_or_default();
    before
}

/// A URL's scheme with its slashes, and its host and port. All the rest may hold a key.
fn origin(url: &[u8]) -> Option<(&[u8], &[u8])> {
    let is_end = |byte: &u8| matches!(byte, b'/' | b'\\' | b'?' | b'#');
    let (scheme, rest) = url.split_at_checked(url.iter().position(is_end)? + 2)?;
    let host = rest
        .split(is_end)
        .next()?
        .rsplit(|&byte| byte == b'@')
        .next()?;
    matches!(scheme, [b'/', b'/'] | [.., b':', b'/', b'/']).then_some((scheme, host))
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
