//! Why a stream or a connection was reset.

use alloc::borrow::Cow;

/// The reason for a reset. It is final, and the first reason stays (rule 12).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {message}", kind.as_str())]
pub struct Reset {
    kind: ResetKind,
    close_code: Option<u16>,
    message: Cow<'static, str>,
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
