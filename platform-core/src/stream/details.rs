//! What a stream knows about itself.

use alloc::{string::String, vec::Vec};
use core::{fmt, net::SocketAddr};

use crate::KeepAlive;

/// What a dial reached and agreed, and how much has passed since. It outlasts the stream's end.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Details {
    /// The connection's number in the log, counted from 1 on each platform. Substreams have their connection's.
    pub id: u64,
    /// The address that was reached, where the host tells. Browsers do not.
    pub peer_address: Option<SocketAddr>,
    /// The WebSocket subprotocol that the server chose.
    pub subprotocol: Option<String>,
    /// The protocol that the TLS handshake agreed on.
    pub alpn: Option<Vec<u8>>,
    /// The SHA-256 of the server's TLS certificate, where the host tells. A later dial can
    /// [pin](crate::DialOptions::with_pin) it.
    pub certificate_sha256: Option<[u8; 32]>,
    /// When a silent peer is probed. It is `None` if that is turned off, or the host cannot probe.
    pub keep_alive: Option<KeepAlive>,
    /// The caller's bytes that have been flushed. A transport's own framing does not count.
    pub bytes_sent: u64,
    /// The peer's bytes that have arrived, whether they were read, are unread or were discarded.
    pub bytes_received: u64,
}

/// Without the subprotocol, which may hold a token.
impl fmt::Debug for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Details")
            .field("id", &self.id)
            .field("peer_address", &self.peer_address)
            .field("alpn", &self.alpn)
            .field("keep_alive", &self.keep_alive)
            .field("bytes_sent", &self.bytes_sent)
            .field("bytes_received", &self.bytes_received)
            .finish_non_exhaustive()
    }
}
