//! WebRTC-direct: the orders that concern a whole listener.
//!
//! Every data channel is a stream of its listener. The handshake channel is the first, and the
//! others follow in the order in which they open. Both handshake versions are accepted.
//!
//! A WebTransport listener takes the same orders, with its streams for channels. Those about FIN_ACK
//! and eager closing mean nothing to it.

#[cfg(all(feature = "webrtc", not(target_family = "wasm")))]
mod server;

use serde::{Deserialize, Serialize};

#[cfg(all(feature = "webrtc", not(target_family = "wasm")))]
pub(crate) use server::listen;

/// An order for a WebRTC listener.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Order {
    /// Opens so many channels on the newest connection, which must exist.
    Open(usize),
    /// From now on answers no FIN with a FIN_ACK, as rust-libp2p does not.
    WithholdFinAck,
    /// From now on closes a channel as soon as it is reset or both FINs are acknowledged, as most
    /// implementations do. Until then that is left to the dialler, which shows that it does so.
    CloseEagerly,
    /// Sends a frame of data on the SCTP stream of each of the dialler's channels that has closed, as
    /// rust-libp2p can. It goes into any new channel that has that number. WebRTC only.
    SendLate,
    /// From now on sends nothing and ignores all that arrives, as if its host had lost power.
    Vanish,
    /// Closes every connection in order.
    HangUp,
    /// Only reports.
    Report,
    /// Waits until no more than so many channels are open.
    AwaitChannels(usize),
    /// Waits until so many FIN_ACKs have arrived in all.
    AwaitFinAcks(usize),
    /// Waits until the diallers have closed so many connections in all.
    AwaitCloses(usize),
}

/// What a listener has seen, which is the answer to every [`Order`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Answer {
    /// The handshake version of the newest connection: 1 or 2.
    pub version: Option<u8>,
    /// The SHA-256 of the certificate of the newest dialler to finish DTLS.
    pub fingerprint: Option<[u8; 32]>,
    /// Channels that are open now, on all connections.
    pub channels: usize,
    /// FIN_ACKs that have arrived.
    pub fin_acks: usize,
    /// Connections that their dialler closed, as opposed to falling silent.
    pub closes: usize,
}
