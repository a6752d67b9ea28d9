//! Classes of addresses, for asking what a platform supports.

use core::fmt;

/// How an address is dialled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Transport {
    /// Plain TCP.
    Tcp,
    /// WebSocket without TLS.
    WebSocket,
    /// WebSocket over TLS.
    SecureWebSocket,
    /// libp2p's WebRTC-direct.
    WebRtcDirect,
    /// TLS over TCP.
    Tls,
    /// libp2p's WebTransport.
    WebTransport,
}

impl Transport {
    /// Every transport, for a loop over a platform's [`Counts`](crate::Counts).
    pub const ALL: &[Self] = &[
        Self::Tcp,
        Self::WebSocket,
        Self::SecureWebSocket,
        Self::WebRtcDirect,
        Self::Tls,
        Self::WebTransport,
    ];

    /// Its name in a multiaddress: `tcp`, `tls`, `ws`, `wss`, `webrtc-direct` or `webtransport`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Tcp => "tcp",
            Self::WebSocket => "ws",
            Self::SecureWebSocket => "wss",
            Self::WebRtcDirect => "webrtc-direct",
            Self::Tls => "tls",
            Self::WebTransport => "webtransport",
        }
    }

    /// Whether it is dialled with `connect_multistream`, and not with `connect_stream`.
    pub const fn is_multistream(self) -> bool {
        matches!(self, Self::WebRtcDirect | Self::WebTransport)
    }

    /// Whether it is ws or wss, and so has a path, headers and messages.
    pub const fn is_websocket(self) -> bool {
        matches!(self, Self::WebSocket | Self::SecureWebSocket)
    }
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// How an address names its host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum HostKind {
    /// An IPv4 address.
    Ipv4,
    /// An IPv6 address.
    Ipv6,
    /// A name, which needs a look-up.
    Name,
}

/// What decides whether a platform can dial an address. A client can ask before it has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct AddressKind {
    /// The transport.
    pub transport: Transport,
    /// The kind of host.
    pub host: HostKind,
    /// Whether the host is this machine. An https page may dial `ws://` only there.
    pub local: bool,
}

impl AddressKind {
    /// The class of addresses with these properties.
    pub const fn new(transport: Transport, host: HostKind, local: bool) -> Self {
        Self {
            transport,
            host,
            local,
        }
    }
}
