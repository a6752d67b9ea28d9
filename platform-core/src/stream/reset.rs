//! Why a stream or a connection was reset.

use alloc::borrow::Cow;
use core::{error::Error, fmt};

use crate::source::Source;

/// The reason for a reset. It is final, and the first reason stays (rule 12).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reset {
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
    const fn as_str(self) -> &'static str {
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
        Self {
            kind,
            close_code: None,
            message: message.into(),
            source: Source::default(),
        }
    }

    /// The reason that a call to `reset`, or a drop, gives.
    pub fn local() -> Self {
        Self::new(ResetKind::Local, "the caller gave it up")
    }

    /// Adds the code of the peer's WebSocket Close frame.
    #[must_use]
    pub fn with_close_code(mut self, code: u16) -> Self {
        self.close_code = Some(code);
        self
    }

    /// Adds the error that caused it, such as the system's, for [`Error::source`] to give.
    #[cfg(feature = "std")]
    #[must_use]
    pub fn with_source(mut self, source: impl Error + Send + Sync + 'static) -> Self {
        self.source = Source::new(source);
        self
    }

    /// What kind of thing happened.
    pub fn kind(&self) -> ResetKind {
        self.kind
    }

    /// The code of the peer's WebSocket Close frame, if that was the cause.
    pub fn close_code(&self) -> Option<u16> {
        self.close_code
    }

    /// The cause, for people.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Reset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind.as_str(), self.message)
    }
}

impl Error for Reset {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.get()
    }
}
