//! WebRTC-direct on str0m. The rules for substreams are in [`platform_core::webrtc`].

mod association;
mod clock;
mod paths;
mod send_window;

use std::{net::SocketAddr, time::Instant};

use platform_core::{
    ConnectError, ConnectErrorKind, DialOptions, Entropy, Fingerprints, Limits, WebRtcVersion,
    webrtc::{Setup, WebRtcConnection},
};
use str0m::{Candidate, Rtc, channel::ChannelConfig, config::Fingerprint, ice::IceCreds};

use association::Association;
use clock::AnyClock;
use paths::Paths;

use crate::{Runtime, SocketConnection, SocketPlatform, SocketStream};

pub(crate) type Multiplexed = WebRtcConnection<Association, SocketStream>;

/// Our ICE credentials, and the listener's. It learns both from the user name of our first check.
fn credentials(version: WebRtcVersion, entropy: &impl Entropy) -> (IceCreds, IceCreds) {
    let both = |secret: String| IceCreds {
        ufrag: secret.clone(),
        pass: secret,
    };
    let pass = random_text(entropy);
    if version == WebRtcVersion::V2 {
        let remote = both(format!("libp2p+webrtc+v2/{pass}"));
        let ufrag = random_text(entropy);
        return (IceCreds { ufrag, pass }, remote);
    }
    let shared = both(format!("libp2p+webrtc+v1/{pass}"));
    (shared.clone(), shared)
}

/// The 128 random bits that ICE asks of a password.
fn random_text(entropy: &impl Entropy) -> String {
    let mut bytes = [0; 16];
    entropy.fill_random(&mut bytes);
    format!("{:032x}", u128::from_le_bytes(bytes))
}

/// Makes the certificate and the sockets. Nothing is sent until the connection is first used.
pub(crate) fn connect<R: Runtime>(
    platform: &SocketPlatform<R>,
    addresses: &[SocketAddr],
    certhash: [u8; 32],
    began: platform_core::Instant,
    limits: Limits,
    options: &DialOptions,
) -> Result<SocketConnection, ConnectError> {
    let paths = Paths::open(platform.runtime(), addresses)
        .map_err(|error| unreachable("cannot open a UDP socket to the peer", error))?;
    let (local_credentials, remote_credentials) = credentials(options.webrtc_version, platform);
    let mut rtc = Rtc::builder()
        .clear_codecs()
        .set_local_ice_credentials(local_credentials)
        .set_sctp_max_buffered_amount(send_window::WINDOW)
        .build(Instant::now());
    for (local, remote) in paths.ends() {
        let candidate = |address| {
            Candidate::host(address, "udp").map_err(|error| unreachable("unusable address", error))
        };
        rtc.add_local_candidate(candidate(local)?);
        rtc.add_remote_candidate(candidate(remote)?);
    }

    let mut api = rtc.direct_api();
    api.set_ice_controlling(true);
    api.set_remote_ice_credentials(remote_credentials);
    api.set_remote_fingerprint(Fingerprint {
        hash_func: "sha-256".into(),
        bytes: certhash.into(),
    });
    api.start_dtls(true)
        .map_err(|error| unreachable("cannot start DTLS", error))?;
    api.start_sctp(true);
    let local = api.local_dtls_fingerprint().bytes.as_slice().try_into();
    let fingerprints = Fingerprints {
        local: local.map_err(|error| unreachable("our fingerprint is not SHA-256", error))?,
        remote: certhash,
    };

    let clock = AnyClock::new(platform.clone());
    let mut association = Association::new(rtc, paths, clock.clone());
    let handshake = association.create(ChannelConfig {
        negotiated: Some(0),
        ..ChannelConfig::default()
    });
    let mut setup = Setup::new(handshake, fingerprints, began);
    setup.limits = limits;
    setup.framing = options.framing;
    let connection = WebRtcConnection::new(association, clock, setup, SocketStream::new);
    Ok(SocketConnection(connection))
}

fn unreachable(what: &str, error: impl std::fmt::Display) -> ConnectError {
    ConnectError::new(ConnectErrorKind::Unreachable, format!("{what}: {error}"))
}
