//! The connection type, which is the same on every transport and with any features.

use platform_core::BoxedConnection;

use crate::SocketStream;

/// A WebRTC-direct or WebTransport connection of a [`SocketPlatform`](crate::SocketPlatform). With
/// neither feature, no dial gives one.
pub type SocketConnection = BoxedConnection<SocketStream>;
