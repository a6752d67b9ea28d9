//! Why a call failed, or a connection ended.

use alloy_transport::{TransportError, TransportErrorKind};
use platform_core::{ConnectError, ReadError};

/// Why a call failed, or a connection ended. It adds no URL's path, query or password, and
/// quotes the server only for the reason of a WebSocket Close.
///
/// A call gives it as alloy's `TransportErrorKind::Custom`, where [`Error::of`] finds it. A time-out and
/// an HTTP status are alloy's own `Timeout` and `HttpError`.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A WebSocket could not be dialled.
    #[error(transparent)]
    Connect(ConnectError),
    /// The WebSocket broke, or the node stopped answering.
    #[error(transparent)]
    Lost(ReadError),
    /// The node closed the WebSocket in order.
    #[error("the node closed the connection")]
    Closed,
    /// An HTTP request failed.
    #[error(transparent)]
    Http(platform_http::Error),
    /// The server sent something else. It is not quoted, since an error page often repeats the URL.
    #[error("the server sent what is not JSON-RPC")]
    NotJsonRpc,
    /// The node sent an error with no id, as some do for a request that is too large. Any call may be the
    /// one that it refused, so the connection is given up.
    #[error("the node refused a request that it did not name, with the code {code}")]
    Refused {
        /// The code of its JSON-RPC error.
        code: i64,
    },
    /// The node would not renew a subscription, so another connection is tried. At the fifth refusal in a
    /// row that subscription closes, and the connection stays.
    #[error("the node refused to renew a subscription, with the code {code}")]
    RenewalRefused {
        /// The code of its JSON-RPC error.
        code: i64,
    },
    /// The platform has been shut down.
    #[error("the platform has shut down")]
    ShutDown,
    /// The provider has been dropped, or the tokio runtime in which it was made.
    #[error("the provider or its runtime has been dropped")]
    Dropped,
}

impl Error {
    /// The cause of a failed call, unless that is alloy's or the node's.
    pub fn of(error: &TransportError) -> Option<&Self> {
        error.as_transport_err()?.as_custom()?.downcast_ref()
    }
}

impl From<Error> for TransportError {
    fn from(error: Error) -> Self {
        TransportErrorKind::custom(error)
    }
}
