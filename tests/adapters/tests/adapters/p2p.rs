use std::{
    future::poll_fn,
    io,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use backend_async_std::AsyncStdPlatform;
use futures::{AsyncReadExt, AsyncWriteExt, StreamExt, future};
use libp2p::{
    Multiaddr, PeerId, Transport, TransportError,
    core::{
        Endpoint::{self, Dialer, Listener},
        muxing::{StreamMuxerBox, StreamMuxerExt},
        transport::{DialOpts, ListenerId, PortUse, TransportEvent},
        upgrade::Version,
    },
    identity::Keypair,
    noise, tcp, yamux,
};
use platform_core::{BoxedPlatform, Limits, Platform, Policy};
use platform_peer::{Listen, Peer, Step, pattern};

use crate::{run, tokio_runtime};

async fn dial(
    platform: impl Platform,
    address: &str,
) -> Result<(PeerId, StreamMuxerBox), TransportError<io::Error>> {
    let transport = adapter_libp2p::Transport::new(platform, &Keypair::generate_ed25519());
    let options = DialOpts {
        role: Dialer,
        port_use: PortUse::New,
    };
    let dial = transport.unwrap().dial(address.parse().unwrap(), options)?;
    dial.await.map_err(TransportError::Other)
}

const NOT_OURS: [&str; 5] = [
    "/dnsaddr/boot.example",
    "/ip4/127.0.0.1/udp/1/quic-v1",
    "/ip4/127.0.0.1/tcp/1/tls",
    "/dns/relay.example/tcp/1/p2p-circuit",
    "/memory/1",
];

const HANDED_ON: &str = "it was handed on";

/// A transport that fails every dial with [`HANDED_ON`].
struct Next;

impl Transport for Next {
    type Output = (PeerId, StreamMuxerBox);
    type Error = io::Error;
    type ListenerUpgrade = future::Pending<io::Result<Self::Output>>;
    type Dial = Self::ListenerUpgrade;

    fn dial(&mut self, _: Multiaddr, _: DialOpts) -> Result<Self::Dial, TransportError<io::Error>> {
        Err(TransportError::Other(io::Error::other(HANDED_ON)))
    }

    fn listen_on(&mut self, _: ListenerId, at: Multiaddr) -> Result<(), TransportError<io::Error>> {
        Err(TransportError::MultiaddrNotSupported(at))
    }

    fn remove_listener(&mut self, _: ListenerId) -> bool {
        false
    }

    fn poll(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<TransportEvent<Self::Dial, io::Error>> {
        Poll::Pending
    }
}

fn ours<P: Platform>(platform: P) -> adapter_libp2p::Transport<P> {
    adapter_libp2p::Transport::new(platform, &Keypair::generate_ed25519()).unwrap()
}

/// The dial must fail before it has begun.
#[track_caller]
fn is_refused(mut transport: impl Transport, address: &str, role: Endpoint, words: &str) {
    let port_use = PortUse::New;
    let dial = transport.dial(address.parse().unwrap(), DialOpts { role, port_use });
    let error = format!("{:?}", dial.err());
    assert!(error.contains(words), "{address}: {error}");
}

fn with_policy(policy: Policy) -> AsyncStdPlatform {
    AsyncStdPlatform::builder().policy(policy).build()
}

fn with_proxy() -> AsyncStdPlatform {
    let proxy = "socks5://127.0.0.1:1".parse().unwrap();
    AsyncStdPlatform::builder().proxy(proxy).build()
}

#[test]
fn with_no_proxy_or_ban_what_it_cannot_dial_is_left_to_another_transport() {
    let both = || ours(BoxedPlatform::new(AsyncStdPlatform::default())).or_transport(Next);
    for address in NOT_OURS {
        is_refused(both(), address, Dialer, HANDED_ON);
    }
    is_refused(both(), "/ip4/127.0.0.1/tcp/1", Listener, HANDED_ON);
    for address in ["/dnsaddr/a.onion", "/dns4/a!.b32.I2P./udp/1/quic-v1"] {
        is_refused(both(), address, Dialer, "no resolver may see");
    }
}

#[test]
fn no_other_transport_is_handed_what_would_go_round_a_proxy_or_a_ban() {
    let no_ws = with_policy(Policy::default().forbid(platform_core::Transport::WebSocket));
    let public = with_policy(Policy::default().refuse_private());
    let both = |platform: &AsyncStdPlatform| ours(platform.clone()).or_transport(Next);
    for (platform, words) in [
        (&no_ws, "outside the policy"),
        (&public, "outside the policy"),
        (&with_proxy(), "round the proxy"),
    ] {
        for address in NOT_OURS {
            is_refused(both(platform), address, Dialer, words);
        }
        is_refused(both(platform), "/ip4/127.0.0.1/tcp/1", Listener, words);
    }
    is_refused(
        both(&no_ws),
        "/ip4/127.0.0.1/tcp/1/ws",
        Dialer,
        "forbids ws",
    );
    let udp = "/ip4/127.0.0.1/udp/1/quic-v1/webtransport";
    is_refused(both(&with_proxy()), udp, Dialer, "runs on UDP");
}

#[test]
fn a_resolver_is_asked_under_a_policy_and_never_beside_a_proxy() {
    let resolving = |platform| ours(platform).with_dnsaddr(|_| Ok(Next)).unwrap();
    let public = || with_policy(Policy::default().refuse_private());
    for (platform, address, words) in [
        (public(), "/dnsaddr/boot.example", HANDED_ON),
        (
            public(),
            "/dns/a.example/udp/1/quic-v1",
            "outside the policy",
        ),
        (
            public(),
            "/dnsaddr/a.example/dns/a.onion",
            "no resolver may see",
        ),
        (with_proxy(), "/dnsaddr/boot.example", "round the proxy"),
    ] {
        is_refused(resolving(platform), address, Dialer, words);
    }
}

#[test]
fn a_peer_that_is_no_libp2p_node_fails_the_dial_in_time() {
    let peer = Peer::start().unwrap();
    let limits = Limits::default().with_connect_timeout(Duration::from_secs(2));
    let platform = AsyncStdPlatform::builder().limits(limits.unwrap()).build();
    let page = Step::Say(b"\x05HTTP/1.1 400 Bad Request\r\n\r\n".into());
    for (script, cause) in [
        (vec![], "no libp2p connection within 2s"),
        (vec![page], "the Noise handshake failed"),
        (
            vec![Step::AwaitReceived(1), Step::Reset],
            "reset by the peer",
        ),
    ] {
        let error = run(async |_| {
            let listen = Listen::new(platform_peer::Transport::Tcp).script(script);
            let listener = peer.control().listen(listen).await.unwrap();
            dial(platform.clone(), listener.address()).await.err()
        });
        let error = format!("{error:?}");
        assert!(error.contains(cause), "no `{cause}` in {error}");
    }
}

/// Yamux has no way to tell that its queue is empty but to close, which writes it out.
#[test]
fn a_closed_connection_delivers_all_to_a_late_reader() {
    const LENGTH: usize = 200_000;
    let (runtime, key) = (tokio_runtime(), Keypair::generate_ed25519());
    let _inside = runtime.enter();
    let mut server = tcp::tokio::Transport::default()
        .upgrade(Version::V1)
        .authenticate(noise::Config::new(&key).unwrap())
        .multiplex(yamux::Config::default())
        .boxed();
    let any_port = "/ip4/127.0.0.1/tcp/0".parse().unwrap();
    server.listen_on(ListenerId::next(), any_port).unwrap();

    run(async |platform| {
        let address = server.select_next_some().await.into_new_address().unwrap();
        let accept = async {
            let (upgrade, _) = server.select_next_some().await.into_incoming().unwrap();
            upgrade.await.unwrap().1
        };
        let send = async {
            let (peer, mut muxer) = dial(platform, &address.to_string()).await.unwrap();
            assert_eq!(peer, key.public().to_peer_id());
            let stream = poll_fn(|cx| muxer.poll_outbound_unpin(cx)).await;
            let mut stream = stream.unwrap();
            let write = Box::pin(async {
                stream.write_all(&pattern::bytes(0, LENGTH)).await.unwrap();
                stream.close().await.unwrap();
            });
            future::select(write, poll_fn(|cx| muxer.poll_unpin(cx))).await;
            muxer.close().await.unwrap();
        };
        let (mut muxer, ()) = future::join(accept, send).await;

        let stream = poll_fn(|cx| muxer.poll_inbound_unpin(cx)).await;
        let (mut stream, mut received) = (stream.unwrap(), Vec::new());
        let driven = poll_fn(|cx| muxer.poll_unpin(cx));
        let (read, _) = future::join(stream.read_to_end(&mut received), driven).await;
        assert_eq!(read.unwrap(), LENGTH);
        assert_eq!(pattern::first_difference(0, &received), None);
    });
}
