//! WebRTC and WebTransport connections.

use std::{
    fmt,
    panic::AssertUnwindSafe,
    pin::Pin,
    task::{Context, Poll, ready},
};

use platform_core::{
    Address, ConnectError, ConnectErrorKind, Connection, DialOptions, Fingerprints, Framing,
    Instant, Transport,
};
use platform_proto::webrtc::{Setup, WebRtcConnection};

use crate::{
    WasmStream,
    host::settings::Settings,
    net::{
        channels::HostChannels,
        dial::Dial,
        webtransport::{Session, WebTransportConnection},
    },
    time::{self, HostClock},
};

type Multiplexed = Box<dyn Connection<Stream = WasmStream> + Send + Sync>;

/// A WebRTC or WebTransport connection of [`WasmPlatform`](crate::WasmPlatform).
// A panic ends the instance, so no broken state can be seen after one.
pub struct WasmConnection(AssertUnwindSafe<Multiplexed>);

impl Connection for WasmConnection {
    type Stream = WasmStream;
    platform_core::__forward_connection!(self => self.0.0);
}

impl fmt::Debug for WasmConnection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WasmConnection").finish_non_exhaustive()
    }
}

/// A WebRTC or WebTransport connect of [`WasmPlatform`](crate::WasmPlatform). Dropping it gives up.
#[must_use = "dropping it gives up the connect"]
pub struct ConnectMultistream {
    attempt: Attempt,
    framing: Framing,
    began: Instant,
}

enum Attempt {
    /// With the peer's certhash.
    WebRtc(Dial<HostChannels>, [u8; 32]),
    WebTransport(Dial<Session>),
    Refused(&'static str),
}

impl ConnectMultistream {
    pub(crate) fn start(settings: &Settings, address: &Address, options: &DialOptions) -> Self {
        let attempt = match (address.transport(), options.framing) {
            (Transport::WebTransport, Framing::Libp2p) => Attempt::WebTransport(Dial::start(
                settings,
                address,
                options,
                true,
                Session::connect,
            )),
            (Transport::WebTransport, _) => {
                Attempt::Refused("webtransport has no frames to leave to the caller")
            }
            _ => Attempt::WebRtc(
                Dial::start(settings, address, options, true, HostChannels::connect),
                // An address that has none is refused.
                address.certhash().copied().unwrap_or_default(),
            ),
        };
        Self {
            attempt,
            framing: options.framing,
            began: time::now(),
        }
    }
}

impl Future for ConnectMultistream {
    type Output = Result<WasmConnection, ConnectError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let (began, framing) = (self.began, self.framing);
        let connection: Multiplexed = match &mut self.attempt {
            Attempt::Refused(cause) => {
                return Poll::Ready(Err(ConnectError::new(
                    ConnectErrorKind::Unsupported,
                    *cause,
                )));
            }
            Attempt::WebTransport(dial) => {
                let (session, ()) = ready!(dial.poll(cx, |_, _| Poll::Ready(Ok(()))))?;
                Box::new(WebTransportConnection::new(session, began, dial.limits))
            }
            &mut Attempt::WebRtc(ref mut dial, remote) => {
                let (mut channels, (local, version)) =
                    ready!(dial.poll(cx, HostChannels::poll_started))?;
                let (shared, handshake) = (channels.shared(), channels.open_channel(true));
                let mut setup = Setup::new(handshake, Fingerprints { local, remote }, began);
                (setup.limits, setup.framing, setup.version) = (dial.limits, framing, version);
                let connection = WebRtcConnection::new(channels, HostClock, setup, WasmStream::new);
                shared.set_driver(connection.driver());
                Box::new(connection)
            }
        };
        Poll::Ready(Ok(WasmConnection(AssertUnwindSafe(connection))))
    }
}

impl fmt::Debug for ConnectMultistream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectMultistream").finish_non_exhaustive()
    }
}
