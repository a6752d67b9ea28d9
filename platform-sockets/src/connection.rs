//! The connection type, which is the same with and without the `webrtc` feature.

use platform_core::Connection;

use crate::SocketStream;
#[cfg(feature = "webrtc")]
use crate::webrtc::Multiplexed;

#[cfg(not(feature = "webrtc"))]
type Multiplexed = platform_core::NoConnection<SocketStream>;

/// A WebRTC-direct connection of a [`SocketPlatform`](crate::SocketPlatform). Without the `webrtc`
/// feature, no dial gives one.
#[derive(Debug)]
pub struct SocketConnection(pub(crate) Multiplexed);

impl Connection for SocketConnection {
    type Stream = SocketStream;
    platform_core::__forward_connection!(self => self.0);
}
