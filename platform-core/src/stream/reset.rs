//! Why a stream or a connection was reset.

use alloc::{borrow::Cow, boxed::Box};
use core::{error::Error, fmt};

use crate::source::Source;

/// The reason for a reset. It is final, and the first reason stays (rule 12).
#[derive(Clone, PartialEq, Eq)]
pub struct Reset(Box<Parts>);

/// Boxed, so that the results which may hold a reset stay small.
#[derive(Clone, PartialEq, Eq)]
struct Parts {
    kind: ResetKind,
    close_code: Option<u16>,
    message: Cow<'static, str>,
    source: Source,
}

/// The part of a [`Reset`] that code can match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ResetKind {
    /// The peer reset it: a TCP RST, a WebSocket Close with an error code, a RESET_STREAM.
    Peer,
    /// This side reset it.
    Local,
    /// The system or the host reported an error.
    Io,
    /// The peer broke the transport's protocol.
    Protocol,
    /// The peer sent more than a limit allows.
    Overflow,
    /// A deadline passed.
    TimedOut,
    /// What carried it went away without a proper end.
    ConnectionLost,
}

impl ResetKind {
    /// Every kind, for a loop over a platform's [`Counts`](crate::Counts).
    pub const ALL: &[Self] = &[
        Self::Peer,
        Self::Local,
        Self::Io,
        Self::Protocol,
        Self::Overflow,
        Self::TimedOut,
        Self::ConnectionLost,
    ];

    pub(crate) const fn as_str(self) -> &'static str {
        match self {
            Self::Peer => "reset by the peer",
            Self::Local => "reset locally",
            Self::Io => "I/O error",
            Self::Protocol => "protocol error",
            Self::Overflow => "overflow",
            Self::TimedOut => "timed out",
            Self::ConnectionLost => "connection lost",
        }
    }
}

impl Reset {
    /// A reset whose `message` names the cause.
    pub fn new(kind: ResetKind, message: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(Parts {
            kind,
            close_code: None,
            message: message.into(),
            source: Source::default(),
        }))
    }

    /// The reason that a call to `reset`, or a drop, gives.
    pub fn local() -> Self {
        Self::new(ResetKind::Local, "the caller gave it up")
    }

    /// Adds the code of the peer's WebSocket Close frame.
    #[must_use]
    pub fn with_close_code(mut self, code: u16) -> Self {
        self.0.close_code = Some(code);
        self
    }

    /// Adds the error that caused it, such as the system's, for [`Error::source`] to give.
    #[cfg(feature = "std")]
    #[must_use]
    pub fn with_source(mut self, source: impl Error + Send + Sync + 'static) -> Self {
        self.0.source = Source::new(source);
        self
    }

    /// What kind of thing happened.
    pub fn kind(&self) -> ResetKind {
        self.0.kind
    }

    /// The code of the peer's WebSocket Close frame, if that was the cause.
    pub fn close_code(&self) -> Option<u16> {
        self.0.close_code
    }

    /// Without the reason in a peer's Close, which may repeat a key that it was sent.
    pub(crate) fn message_for_log(&self) -> &str {
        match self.0.close_code {
            Some(_) => "it sent a WebSocket Close",
            None => self.message(),
        }
    }

    /// The cause, for people.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

impl fmt::Display for Reset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0.kind.as_str(), self.0.message)
    }
}

impl fmt::Debug for Reset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reset")
            .field("kind", &self.0.kind)
            .field("close_code", &self.0.close_code)
            .field("message", &self.0.message)
            .field("source", &self.0.source)
            .finish()
    }
}

impl Error for Reset {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source.get()
    }
}
