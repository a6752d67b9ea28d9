//! The connection type, which is the same with and without the `webrtc` feature.

use std::task::{Context, Poll};

use platform_core::{Connection, Direction, Fingerprints, OpenError, Reset};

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

    fn open_substream(&mut self) -> Result<(), OpenError> {
        self.0.open_substream()
    }

    fn poll_next_substream(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(SocketStream, Direction), Reset>> {
        self.0.poll_next_substream(cx)
    }

    fn fingerprints(&self) -> &Fingerprints {
        self.0.fingerprints()
    }

    fn reset(&mut self) {
        self.0.reset();
    }
}
