//! libp2p WebTransport, on quinn-proto (rules 16 to 18).
//!
//! A [`Session`] is the machine in the hub. It races a [`link`] to each address, has [`http3`] send
//! the CONNECT on the one that wins, and then serves [`substreams`] to the [`handles`].

mod handles;
mod http3;
mod link;
mod session;
mod substream;
mod substreams;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use platform_core::{
    Clock, ConnectError, ConnectErrorKind, Dial, Host, Instant, Limits, wire::Closer,
};
use platform_proto::hub::Hub;
use quinn_proto::{ClientConfig, TransportConfig, VarInt, crypto::rustls::QuicClientConfig};
use rustls::client::Resumption;

use self::{handles::WebTransportConnection, link::QuicLink, session::Session};
use crate::{
    Runtime, SocketPlatform,
    any_clock::{AnyClock, to_std},
    udp::{Path, Race},
};

const KIB: usize = 1024;
/// What the peer may send ahead on one substream. It allows 20 MiB/s at a round trip of 100 ms.
const STREAM_WINDOW: usize = 2048 * KIB;
/// So many unread substreams fill the connection's window, which is the inbound queue.
const WINDOWS: usize = 16;
/// The peer's substreams that may be open at once.
const PEERS_STREAMS: u32 = 256;
/// HTTP/3 needs three of these. What arrives on the rest is discarded.
const PEERS_ONE_WAY_STREAMS: u32 = 16;
/// A peer that no longer hears us sends on for this long, and then we wait as long again and for one
/// keep-alive. That keeps within the minute of rule 26.
const IDLE_MILLISECONDS: u32 = 25_000;
const KEEP_ALIVE: Duration = Duration::from_secs(8);

fn transport_config(limits: &Limits) -> TransportConfig {
    let stream_window = (limits.inbound_queue() / WINDOWS).clamp(KIB, STREAM_WINDOW);
    let window = limits.inbound_queue().max(WINDOWS * KIB);
    let mut config = TransportConfig::default();
    config
        .stream_receive_window(VarInt::from_u32(stream_window as u32))
        .receive_window(VarInt::from_u32(window as u32))
        // The substreams share out a window of their own.
        .send_window(u64::MAX)
        .max_concurrent_bidi_streams(PEERS_STREAMS.into())
        .max_concurrent_uni_streams(PEERS_ONE_WAY_STREAMS.into())
        // Servers require datagrams to be on offer. None is read, and new ones push out the old.
        .datagram_receive_buffer_size(Some(2 * KIB))
        .max_idle_timeout(Some(VarInt::from_u32(IDLE_MILLISECONDS).into()))
        .keep_alive_interval(Some(KEEP_ALIVE));
    config
}

/// Makes the first socket. Nothing is sent until the connection is first used.
pub(crate) fn connect<R: Runtime>(
    platform: &SocketPlatform<R>,
    dial: &Dial,
    peers: &[SocketAddr],
    mut tls: rustls::ClientConfig,
    began: Instant,
    closer: Closer,
) -> Result<WebTransportConnection, ConnectError> {
    let (address, limits) = (dial.address(), *dial.limits());
    // The cache is the one that TCP dials fill. For a TLS 1.2 session from there, rustls would send a
    // session id, which QUIC forbids (RFC 9001, 8.4).
    tls.resumption = Resumption::disabled();
    let tls = QuicClientConfig::try_from(tls).map_err(|error| {
        let cause = format!("the TLS settings do not allow QUIC: {error}");
        ConnectError::new(ConnectErrorKind::Tls, cause)
    })?;
    let mut config = ClientConfig::new(Arc::new(tls));
    config.transport_config(transport_config(&limits).into());

    // Each send names its destination, which the BSDs refuse on a connected socket.
    let connects = cfg!(any(target_os = "linux", target_os = "android", windows));
    let (name, port) = (address.host().to_string(), address.port());
    let now = to_std(platform.now());
    let authority = match address.host() {
        Host::Ip(ip) => SocketAddr::new(*ip, port).to_string(),
        _ => format!("{name}:{port}"),
    };
    let dialler = platform.clone();
    let links = Race::new(peers, dial.ticket().clone(), now, move |peer, now| {
        let path = Path::open(dialler.runtime(), peer, connects)?;
        QuicLink::new(path, config.clone(), &name, now)
    })?;
    let session = Session::new(links, authority, began, limits);
    let hub = Hub::new(session, AnyClock::new(platform.clone()));
    Ok(WebTransportConnection {
        hub,
        limits,
        closer,
    })
}
