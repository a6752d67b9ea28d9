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
mod look_up;
mod sctp;
mod workarounds;

use std::sync::Arc;

use platform_core::{Clock, ConnectError, Dial, Fingerprints, Instant, wire::Closer};
use platform_proto::webrtc::{Setup, WebRtcConnection};

pub(crate) use self::look_up::Addresses;
use self::{dtls::Dtls, look_up::Resolving};
use crate::{
    Runtime, SocketPlatform, SocketStream,
    any_clock::{AnyClock, to_std},
};

/// Makes the certificate. Nothing is looked up or sent until the connection is first used.
pub(crate) fn connect<R: Runtime>(
    platform: &SocketPlatform<R>,
    addresses: Addresses,
    certhash: [u8; 32],
    began: Instant,
    dial: &Arc<Dial>,
    closer: Closer,
) -> Result<WebRtcConnection<Resolving, SocketStream>, ConnectError> {
    let now = to_std(platform.now());
    let (dtls, local) = Dtls::new(certhash, now)?;
    let clock = AnyClock::new(platform.clone());
    let association = Resolving::new(platform.clone(), addresses, dial.clone(), dtls)?;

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
