//! The client's own errors.

/// Why a chain could not be added, or why a call or a subscription ended.
///
/// subxt gives it inside [`Error::Client`](subxt_rpcs::Error::Client). An error that smoldot answers
/// with is an [`Error::User`](subxt_rpcs::Error::User).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// smoldot refused the chain spec, for this reason.
    #[error("cannot add the chain: {0}")]
    ChainSpec(String),
    /// [`LightClient::remove`](crate::LightClient::remove) was called.
    #[error("the chain has been removed")]
    Removed,
    /// The platform has shut down, or smoldot has panicked.
    #[error("the light client has stopped: its platform has shut down, or smoldot has panicked")]
    Stopped,
    /// A subscription was not read, and has been ended.
    #[error(
        "a subscription has more than {limit} bytes unread, which is the inbound queue's limit"
    )]
    Overflow {
        /// The platform's [`inbound_queue`](platform_core::Limits::inbound_queue).
        limit: usize,
    },
    /// smoldot sent a message that could not be read, for this reason.
    #[error("smoldot sent a message that is not JSON-RPC: {0}")]
    Malformed(String),
}

impl From<ClientError> for subxt_rpcs::Error {
    fn from(error: ClientError) -> Self {
        Self::Client(Box::new(error))
    }
}
