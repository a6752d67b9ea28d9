//! Why a dial failed.

use alloc::borrow::Cow;

use crate::{AddressError, AddressErrorKind};

/// A failed dial (rule 19).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {message}", kind.as_str())]
pub struct ConnectError {
    kind: ConnectErrorKind,
    message: Cow<'static, str>,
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
        }
    }
}

impl ConnectError {
    /// An error whose `message` names the cause.
    pub fn new(kind: ConnectErrorKind, message: impl Into<Cow<'static, str>>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ConnectErrorKind {
        self.kind
    }

    /// The cause, for people.
    pub fn message(&self) -> &str {
        &self.message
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
