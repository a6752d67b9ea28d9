//! Streams and connections on the host's transports.

pub(crate) mod channels;
pub(crate) mod connection;
pub(crate) mod dial;
pub(crate) mod request;
pub(crate) mod socket;
pub(crate) mod stream;
pub(crate) mod webtransport;
