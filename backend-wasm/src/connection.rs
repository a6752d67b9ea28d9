//! WebRTC connections.

use std::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
};

use platform_core::{
    Address, ConnectError, Connection, DialOptions, Fingerprints, Framing, Instant,
    webrtc::{Setup, WebRtcConnection},
};

use crate::{
    WasmStream,
    channels::HostChannels,
    dial::Dial,
    settings::Settings,
    time::{self, HostClock},
};

/// A WebRTC connection of [`WasmPlatform`](crate::WasmPlatform).
#[derive(Debug)]
pub struct WasmConnection(WebRtcConnection<HostChannels, WasmStream>);

impl Connection for WasmConnection {
    type Stream = WasmStream;
    platform_core::__forward_connection!(self => self.0);
}

/// A WebRTC connect of [`WasmPlatform`](crate::WasmPlatform). Dropping it gives up.
#[must_use = "dropping it gives up the connect"]
pub struct ConnectMultistream {
    dial: Dial<HostChannels>,
    remote: [u8; 32],
    framing: Framing,
    began: Instant,
}

impl ConnectMultistream {
    pub(crate) fn start(settings: &Settings, address: &Address, options: &DialOptions) -> Self {
        Self {
            dial: Dial::start(settings, address, options, true, HostChannels::connect),
            // An address that has none is refused.
            remote: address.certhash().copied().unwrap_or_default(),
            framing: options.framing,
            began: time::now(),
        }
    }
}

impl Future for ConnectMultistream {
    type Output = Result<WasmConnection, ConnectError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let (mut channels, local) = ready!(self.dial.poll(cx, HostChannels::poll_started))?;
        let (shared, handshake) = (channels.shared(), channels.open_channel(true));
        let fingerprints = Fingerprints {
            local,
            remote: self.remote,
        };
        let mut setup = Setup::new(handshake, fingerprints, self.began);
        setup.limits = self.dial.limits;
        setup.framing = self.framing;
        let connection = WebRtcConnection::new(channels, HostClock, setup, WasmStream::new);
        shared.set_driver(connection.driver());
        Poll::Ready(Ok(WasmConnection(connection)))
    }
}

impl fmt::Debug for ConnectMultistream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectMultistream").finish_non_exhaustive()
    }
}
