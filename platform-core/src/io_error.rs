//! Our errors as [`io::Error`], which keeps each as its inner error.

use std::io;

use crate::{
    AddressError, ConnectError, ConnectErrorKind, ConsumeError, Elapsed, Ended, OpenError,
    OptionError, ReadError, Reset, ResetKind, SendError,
};

impl From<Reset> for io::Error {
    fn from(reset: Reset) -> Self {
        let kind = match reset.kind() {
            ResetKind::Peer => io::ErrorKind::ConnectionReset,
            ResetKind::Local | ResetKind::ConnectionLost => io::ErrorKind::ConnectionAborted,
            ResetKind::Protocol | ResetKind::Overflow => io::ErrorKind::InvalidData,
            ResetKind::TimedOut => io::ErrorKind::TimedOut,
            ResetKind::Io => io::ErrorKind::Other,
        };
        Self::new(kind, reset)
    }
}

impl From<SendError> for io::Error {
    fn from(error: SendError) -> Self {
        match error {
            SendError::Reset(reset) => reset.into(),
            SendError::Closed | SendError::Stopped => Self::new(io::ErrorKind::BrokenPipe, error),
            _ => Self::new(io::ErrorKind::InvalidInput, error),
        }
    }
}

impl From<ReadError> for io::Error {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Reset(reset) => reset.into(),
            ReadError::CutOff { .. } => Self::new(io::ErrorKind::UnexpectedEof, error),
            _ => Self::new(io::ErrorKind::InvalidInput, error),
        }
    }
}

impl From<ConnectError> for io::Error {
    fn from(error: ConnectError) -> Self {
        let kind = match error.kind() {
            ConnectErrorKind::Malformed => io::ErrorKind::InvalidInput,
            ConnectErrorKind::Unsupported => io::ErrorKind::Unsupported,
            ConnectErrorKind::Forbidden => io::ErrorKind::PermissionDenied,
            ConnectErrorKind::Refused => io::ErrorKind::ConnectionRefused,
            ConnectErrorKind::Tls | ConnectErrorKind::Handshake => io::ErrorKind::InvalidData,
            ConnectErrorKind::TimedOut => io::ErrorKind::TimedOut,
            ConnectErrorKind::ConnectionLost => io::ErrorKind::ConnectionAborted,
            ConnectErrorKind::Lookup
            | ConnectErrorKind::Unreachable
            | ConnectErrorKind::Proxy
            | ConnectErrorKind::ShutDown => io::ErrorKind::Other,
        };
        Self::new(kind, error)
    }
}

impl From<AddressError> for io::Error {
    fn from(error: AddressError) -> Self {
        ConnectError::from(error).into()
    }
}

impl From<Elapsed> for io::Error {
    fn from(error: Elapsed) -> Self {
        Self::new(io::ErrorKind::TimedOut, error)
    }
}

impl From<Ended> for io::Error {
    fn from(ended: Ended) -> Self {
        match ended {
            Ended::Reset(reset) => reset.into(),
            Ended::Finished => Self::new(io::ErrorKind::NotConnected, ended),
        }
    }
}

impl From<OpenError> for io::Error {
    fn from(error: OpenError) -> Self {
        match error {
            OpenError::Reset(reset) => reset.into(),
            OpenError::TooMany => Self::new(io::ErrorKind::QuotaExceeded, error),
        }
    }
}

impl From<ConsumeError> for io::Error {
    fn from(error: ConsumeError) -> Self {
        Self::new(io::ErrorKind::InvalidInput, error)
    }
}

impl From<OptionError> for io::Error {
    fn from(error: OptionError) -> Self {
        Self::new(io::ErrorKind::InvalidInput, error)
    }
}
