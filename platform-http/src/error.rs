//! Why a request failed.

use std::{fmt, sync::Arc};

use http::StatusCode;
use platform_core::{ConnectError, ConnectErrorKind};

use crate::{BoxError, url::Url};

/// A failed request. It names the server, and never shows a path, a query or a header's value.
#[derive(Clone)]
pub struct Error(Box<Parts>);

#[derive(Clone)]
struct Parts {
    kind: ErrorKind,
    message: String,
    origin: Option<String>,
    status: Option<StatusCode>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// The part of an [`Error`] that code can match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The URL, a header or an option makes no sense.
    Invalid,
    /// This host cannot honour a part of the request.
    Unsupported,
    /// The platform's policy forbids the address.
    Forbidden,
    /// No connection could be made. [`Error::connect_error`] has the cause.
    Connect,
    /// No reply came, and the server may have acted on the request. A browser reports a failure to
    /// connect, and a refusal under CORS, like this too.
    NoReply,
    /// The server made no progress for the stall time-out.
    Stalled,
    /// The reply's body ended before it was whole, or the connection ended after a 2xx reply with a part
    /// of the request unsent.
    CutOff,
    /// The reply is not HTTP, or its compression is damaged.
    Protocol,
    /// A redirect could not be followed.
    Redirect,
    /// A body that is held whole is above the limit.
    TooLarge,
    /// The status is not 2xx. [`Error::status`] has it.
    Status,
    /// The request's own body failed.
    Upload,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Parts {
            kind,
            message: message.into(),
            origin: None,
            status: None,
            source: None,
        }))
    }

    pub(crate) fn from_status(status: StatusCode) -> Self {
        let message = format!("the server answered HTTP {status}");
        let mut error = Self::new(ErrorKind::Status, message);
        error.0.status = Some(status);
        error
    }

    pub(crate) fn from_upload(cause: BoxError) -> Self {
        let message = format!("the request's body failed: {cause}");
        Self::new(ErrorKind::Upload, message).with_source(cause)
    }

    pub(crate) fn with_source(mut self, source: impl Into<BoxError>) -> Self {
        self.0.source = Some(source.into().into());
        self
    }

    /// Names the server, unless a later hop has been named.
    pub(crate) fn at(mut self, url: &Url) -> Self {
        self.0.origin.get_or_insert_with(|| url.origin());
        self
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The status of a reply that was not 2xx.
    pub fn status(&self) -> Option<StatusCode> {
        self.0.status
    }

    /// Why the dial failed, if that was the cause.
    pub fn connect_error(&self) -> Option<&ConnectError> {
        self.0.source.as_ref()?.downcast_ref()
    }
}

impl From<ConnectError> for Error {
    fn from(error: ConnectError) -> Self {
        let kind = match error.kind() {
            ConnectErrorKind::Malformed => ErrorKind::Invalid,
            ConnectErrorKind::Unsupported => ErrorKind::Unsupported,
            ConnectErrorKind::Forbidden => ErrorKind::Forbidden,
            _ => ErrorKind::Connect,
        };
        Self::new(kind, error.to_string()).with_source(error)
    }
}

/// So that `?` works on a request's builder.
impl From<http::Error> for Error {
    fn from(error: http::Error) -> Self {
        Self::new(ErrorKind::Invalid, error.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(origin) = &self.0.origin {
            write!(f, "{origin}: ")?;
        }
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({self})", self.0.kind)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}
