//! What a connection is told of its dial.

use platform_core::{Fingerprints, Framing, Instant, Limits, WebRtcVersion};

use super::ChannelId;
/// What [`WebRtcConnection::new`](super::WebRtcConnection::new) needs to know of the dial.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Setup {
    /// The pre-negotiated channel. It must exist from the start, because the listener speaks first
    /// on it.
    pub handshake: ChannelId,
    /// The hashes of both certificates.
    pub fingerprints: Fingerprints,
    /// When the dial began, which is where its time limit counts from.
    pub began: Instant,
    /// The limits of the dial.
    pub limits: Limits,
    /// The framing that the dial asked for.
    pub framing: Framing,
    /// The handshake in use, for the message if nobody answers.
    pub version: WebRtcVersion,
}

impl Setup {
    /// A set-up with the default limits and framing. Set the fields that differ.
    pub fn new(handshake: ChannelId, fingerprints: Fingerprints, began: Instant) -> Self {
        Self {
            handshake,
            fingerprints,
            began,
            limits: Limits::default(),
            framing: Framing::default(),
            version: WebRtcVersion::default(),
        }
    }
}
