//! WebRTC-direct: SCTP inside DTLS, on a path that ICE has checked. The rules for substreams are in
//! [`platform_proto::webrtc`].
//!
//! The three protocols come from the libraries that str0m is made of. str0m itself gives a new
//! channel the stream number of the last to close, which a lost datagram turns into a dead channel
//! (see [`workarounds::stream_reuse`]), and looks at every channel for each datagram.

mod association;
mod channels;
mod dtls;
mod ice;
mod sctp;
mod workarounds;

use std::net::SocketAddr;

use platform_core::{Clock, ConnectError, Dial, Fingerprints, Instant, wire::Closer};
use platform_proto::webrtc::{Setup, WebRtcConnection};

use self::{association::Association, dtls::Dtls, ice::Ice};
use crate::{
    Runtime, SocketPlatform, SocketStream,
    any_clock::{AnyClock, to_std},
};

/// Makes the certificate and the first socket. Nothing is sent until the connection is first used.
pub(crate) fn connect<R: Runtime>(
    platform: &SocketPlatform<R>,
    addresses: &[SocketAddr],
    certhash: [u8; 32],
    began: Instant,
    dial: &Dial,
    closer: Closer,
) -> Result<WebRtcConnection<Association, SocketStream>, ConnectError> {
    let now = to_std(platform.now());
    let ice = Ice::new(platform.clone(), addresses, dial, now)?;
    let (dtls, local) = Dtls::new(certhash, now)?;
    let clock = AnyClock::new(platform.clone());
    let association = Association::new(ice, dtls, clock.clone());

    let remote = certhash;
    let mut setup = Setup::new(channels::HANDSHAKE, Fingerprints { local, remote }, began);
    setup.limits = *dial.limits();
    setup.framing = dial.options().framing;
    setup.version = dial.options().webrtc_version;
    Ok(WebRtcConnection::new(
        association,
        clock,
        setup,
        move |wire, limits| SocketStream::boxed(wire, limits, closer.clone()),
    ))
}
