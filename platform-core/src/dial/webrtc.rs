//! The options that only WebRTC has.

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
