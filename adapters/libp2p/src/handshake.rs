//! From an address to an authenticated, multiplexed connection, as libp2p specifies for each transport.

use std::io;

use futures::{AsyncRead, AsyncWrite};
use libp2p_core::{
    multihash::Multihash,
    muxing::StreamMuxerBox,
    upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade},
};
use libp2p_identity::PeerId;
use libp2p_noise::Config as Noise;
use multistream_select::{Negotiated, Version};
use platform_core::{Address, Connection, ConnectionExt, DialOptions, Platform, StreamIo};

use crate::muxer::Muxer;

const NOISE: &str = "/noise";
const YAMUX: &str = "/yamux/1.0.0";

pub(crate) async fn dial(
    platform: &impl Platform,
    address: &Address,
    noise: Noise,
) -> io::Result<(PeerId, StreamMuxerBox)> {
    if address.transport().is_multistream() {
        connection(platform, address, noise).await
    } else {
        stream(platform, address, noise).await
    }
}

async fn stream(
    platform: &impl Platform,
    address: &Address,
    noise: Noise,
) -> io::Result<(PeerId, StreamMuxerBox)> {
    let stream = platform.connect_stream(address, DialOptions::default());
    let stream = StreamIo::new(stream.await?);
    let securing = noise.upgrade_outbound(select(stream, NOISE).await?, NOISE);
    let (peer, secure) = securing.await.map_err(noise_failed)?;
    let yamux = libp2p_yamux::Config::default();
    let muxer = yamux.upgrade_outbound(select(secure, YAMUX).await?, YAMUX);
    Ok((peer, StreamMuxerBox::new(muxer.await?)))
}

async fn select<S: AsyncRead + AsyncWrite + Unpin>(
    stream: S,
    protocol: &'static str,
) -> io::Result<Negotiated<S>> {
    // With one protocol on offer there is no need to wait for the answer, which saves a round trip.
    let selecting = multistream_select::dialer_select_proto(stream, [protocol], Version::V1Lazy);
    Ok(selecting.await?.1)
}

async fn connection(
    platform: &impl Platform,
    address: &Address,
    noise: Noise,
) -> io::Result<(PeerId, StreamMuxerBox)> {
    let connection = platform.connect_multistream(address, DialOptions::default());
    let mut connection = connection.await?;
    let fingerprints = connection.fingerprints().copied();
    let first = StreamIo::new(connection.open().await?);
    let securing = match fingerprints {
        // On WebRTC the listener begins the handshake.
        Some(fingerprints) => {
            let mut prologue = b"libp2p-webrtc-noise:".to_vec();
            for hash in [fingerprints.local, fingerprints.remote] {
                prologue.extend(sha256(&hash)?.to_bytes());
            }
            noise.with_prologue(prologue).upgrade_inbound(first, NOISE)
        }
        None => {
            let hashes: io::Result<_> = address.certhashes().iter().map(sha256).collect();
            let noise = noise.with_webtransport_certhashes(hashes?);
            noise.upgrade_outbound(first, NOISE)
        }
    };
    let (peer, _) = securing.await.map_err(noise_failed)?;
    Ok((peer, StreamMuxerBox::new(Muxer::new(connection))))
}

fn sha256(digest: &[u8; 32]) -> io::Result<Multihash<64>> {
    Multihash::wrap(0x12, digest).map_err(io::Error::other)
}

fn noise_failed(error: libp2p_noise::Error) -> io::Error {
    let kind = match &error {
        libp2p_noise::Error::Io(error) => error.kind(),
        _ => io::ErrorKind::InvalidData,
    };
    io::Error::new(kind, format!("the Noise handshake failed: {error}"))
}
