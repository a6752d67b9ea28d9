//! The options of one dial.

use crate::Limits;

/// What one dial does differently from its platform.
///
/// ```
/// use platform_core::{DialOptions, LimitError, Network};
///
/// fn small(network: &impl Network) -> Result<DialOptions, LimitError> {
///     Ok(DialOptions::default().with_limits(network.limits().with_send_buffer(4096)?))
/// }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DialOptions {
    /// Replaces the platform's limits for this dial.
    pub limits: Option<Limits>,
    /// Who frames the substreams of a WebRTC connection.
    pub framing: Framing,
    /// Which WebRTC-direct handshake to use.
    pub webrtc_version: WebRtcVersion,
}

impl DialOptions {
    /// Sets [`limits`](Self::limits).
    #[must_use]
    pub fn with_limits(mut self, limits: Limits) -> Self {
        self.limits = Some(limits);
        self
    }

    /// Sets [`framing`](Self::framing).
    #[must_use]
    pub fn with_framing(mut self, framing: Framing) -> Self {
        self.framing = framing;
        self
    }

    /// Sets [`webrtc_version`](Self::webrtc_version).
    #[must_use]
    pub fn with_webrtc_version(mut self, version: WebRtcVersion) -> Self {
        self.webrtc_version = version;
        self
    }
}

/// Who writes and reads the libp2p frames on a WebRTC data channel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Framing {
    /// The library, which gives each substream a true half-close and a reset.
    #[default]
    Libp2p,
    /// The caller, who then does its own closing too.
    Unframed,
}

/// A version of the WebRTC-direct handshake. An address does not say which its listener speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WebRtcVersion {
    /// The backend's choice: version 1, unless the host forbids it.
    #[default]
    Auto,
    /// Version 1, which rewrites the local ICE credentials. Most listeners speak only this.
    V1,
    /// Version 2, which leaves them alone.
    V2,
}
