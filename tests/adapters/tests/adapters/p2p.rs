use std::{future::poll_fn, io, time::Duration};

use backend_async_std::AsyncStdPlatform;
use futures::{AsyncReadExt, AsyncWriteExt, StreamExt, future};
use libp2p::{
    PeerId, Transport, TransportError,
    core::{
        Endpoint,
        muxing::{StreamMuxerBox, StreamMuxerExt},
        transport::{DialOpts, ListenerId, PortUse},
        upgrade::Version,
    },
    identity::Keypair,
    noise, tcp, yamux,
};
use platform_core::{Limits, Platform, Policy};
use platform_peer::{Listen, Peer, Step, pattern};

use crate::{run, tokio_runtime};

async fn dial(
    platform: impl Platform,
    address: &str,
) -> Result<(PeerId, StreamMuxerBox), TransportError<io::Error>> {
    let transport = adapter_libp2p::Transport::new(platform, &Keypair::generate_ed25519());
    let options = DialOpts {
        role: Endpoint::Dialer,
        port_use: PortUse::New,
    };
    let dial = transport.unwrap().dial(address.parse().unwrap(), options)?;
    dial.await.map_err(TransportError::Other)
}

#[test]
fn what_it_cannot_dial_is_left_to_another_transport() {
    let policy = Policy::default().forbid(platform_core::Transport::WebSocket);
    let platform = AsyncStdPlatform::builder().policy(policy).build();
    for address in [
        "/dnsaddr/boot.example",
        "/ip4/127.0.0.1/udp/1/quic-v1",
        "/ip4/127.0.0.1/tcp/1/tls",
        "/ip4/127.0.0.1/tcp/1/ws",
        "/ip4/127.0.0.1/tcp/1/p2p-circuit",
        "/memory/1",
    ] {
        let error = run(async |_| dial(platform.clone(), address).await).err();
        let is_left = matches!(error, Some(TransportError::MultiaddrNotSupported(_)));
        assert!(is_left, "{address}: {error:?}");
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
