//! WebRTC and WebTransport connections.

use std::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
};

use platform_core::{
    BoxedConnection, ConnectError, Dial, Fingerprints, Framing, Instant, Transport,
};
use platform_proto::webrtc::{Setup, WebRtcConnection};

use crate::{
    WasmStream,
    host::settings::Settings,
    net::{
        channels::HostChannels,
        dial,
        webtransport::{Session, WebTransportConnection},
    },
    time::{self, HostClock},
};

/// A WebRTC or WebTransport connection of [`WasmPlatform`](crate::WasmPlatform).
pub type WasmConnection = BoxedConnection<WasmStream>;

/// A WebRTC or WebTransport connect of [`WasmPlatform`](crate::WasmPlatform). Dropping it gives up.
#[must_use = "dropping it gives up the connect"]
pub struct ConnectMultistream {
    attempt: Attempt,
    framing: Framing,
    began: Instant,
}

enum Attempt {
    /// With the peer's certhash.
    WebRtc(dial::Attempt<HostChannels>, [u8; 32]),
    WebTransport(dial::Attempt<Session>),
}

impl ConnectMultistream {
    pub(crate) fn start(settings: &Settings, dial: &Dial) -> Self {
        let address = dial.address();
        let attempt = match (address.transport(), address.certhashes()) {
            (Transport::WebRtcDirect, &[remote]) => Attempt::WebRtc(
                dial::Attempt::start(settings, dial, HostChannels::connect),
                remote,
            ),
            _ => Attempt::WebTransport(dial::Attempt::start(settings, dial, |target| {
                Session::connect(target, dial.limits())
            })),
        };
        Self {
            attempt,
            framing: dial.options().framing,
            began: time::now(),
        }
    }
}

impl Future for ConnectMultistream {
    type Output = Result<WasmConnection, ConnectError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let (began, framing) = (self.began, self.framing);
        let connection = match &mut self.attempt {
            Attempt::WebTransport(dial) => {
                let (session, ()) = ready!(dial.poll(cx, |_, _| Poll::Ready(Ok(()))))?;
                let connection =
                    WebTransportConnection::new(session, dial.limits, dial.ticket.clone());
                BoxedConnection::registered(connection, &dial.ticket)
            }
            &mut Attempt::WebRtc(ref mut dial, remote) => {
                let (mut channels, (local, version)) =
                    ready!(dial.poll(cx, HostChannels::poll_started))?;
                let (shared, handshake) = (channels.shared(), channels.open_channel(true));
                let mut setup = Setup::new(handshake, Fingerprints { local, remote }, began);
                setup.limits = dial.limits;
                setup.framing = framing;
                setup.version = version;
                let ticket = dial.ticket.clone();
                let connection =
                    WebRtcConnection::new(channels, HostClock, setup, move |wire, limits| {
                        super::stream_on(wire, limits, &ticket)
                    });
                shared.set_driver(connection.driver());
                BoxedConnection::registered(connection, &dial.ticket)
            }
        };
        Poll::Ready(Ok(connection))
    }
}

impl fmt::Debug for ConnectMultistream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectMultistream").finish_non_exhaustive()
    }
}
