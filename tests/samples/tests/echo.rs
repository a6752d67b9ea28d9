//! The samples that an echo server can answer, against the reference peer.

use backend_async_std::AsyncStdPlatform;
use futures::executor::block_on;
use platform_core::{Address, ConnectErrorKind, DialOptions, Stream, prelude::*};
use platform_peer::{Peer, Transport};

fn address(peer: &Peer, transport: Transport) -> Address {
    peer.greeting().echo[&transport].parse().unwrap()
}

fn dial(platform: &AsyncStdPlatform, address: &Address) -> impl Stream + use<> {
    block_on(platform.connect_stream(address, DialOptions::default())).unwrap()
}

#[test]
fn streams_get_their_replies() {
    let (peer, platform) = (Peer::start().unwrap(), AsyncStdPlatform::default());
    for transport in [Transport::Tcp, Transport::Ws] {
        let address = address(&peer, transport);
        let pong = block_on(samples::readme::ping(
            platform.clone(),
            &address.to_string(),
        ));
        assert_eq!(pong.unwrap(), b"ping");

        let mut stream = dial(&platform, &address);
        for length in [0, 1, usize::from(u16::MAX)] {
            let request = vec![7; length];
            let reply = block_on(samples::bytes::ask(&platform, &mut stream, &request));
            assert_eq!(reply.unwrap(), request);
        }

        // More than the buffers on the way hold, so a send that did not read would deadlock.
        let data = vec![7; 16 << 20];
        let reply = block_on(samples::split::echo(platform.clone(), stream, &data));
        assert!(reply.unwrap() == data);
    }
}

#[test]
fn a_pin_is_learnt_once() {
    let (peer, platform) = (Peer::start().unwrap(), AsyncStdPlatform::default());
    let (address, mut pin) = (address(&peer, Transport::Tls), None);
    let stream = block_on(samples::pin::dial(platform.clone(), &address, &mut pin)).unwrap();
    assert!(pin.is_some());
    assert_eq!(pin, stream.details().certificate_sha256);

    let mut other = Some([1; 32]);
    let error = block_on(samples::pin::dial(platform, &address, &mut other)).unwrap_err();
    assert_eq!(
        (error.kind(), other),
        (ConnectErrorKind::Tls, Some([1; 32]))
    );
}

#[test]
fn a_server_that_the_roots_trust_is_pinned_too() {
    let peer = Peer::start().unwrap();
    let builder = AsyncStdPlatform::builder().add_roots_pem(&peer.greeting().ca);
    let platform = builder.unwrap().build();
    let dial = |transport, pin: &mut _| {
        block_on(samples::pin::dial(
            platform.clone(),
            &address(&peer, transport),
            pin,
        ))
    };
    let mut pin = None;
    let in_the_clear = dial(Transport::Tcp, &mut pin).unwrap_err();
    assert_eq!(
        (in_the_clear.kind(), pin),
        (ConnectErrorKind::Unsupported, None)
    );
    dial(Transport::Tls, &mut pin).unwrap();
    assert!(pin.is_some());
}

#[test]
fn the_built_platform_refuses_loopback() {
    let peer = Peer::start().unwrap();
    let platform = samples::builder::platform().unwrap();
    let dial = platform.connect_stream(&address(&peer, Transport::Tcp), DialOptions::default());
    assert_eq!(
        block_on(dial).unwrap_err().kind(),
        ConnectErrorKind::Forbidden
    );
}

#[test]
fn a_substream_is_agreed() {
    let (peer, platform) = (Peer::start().unwrap(), AsyncStdPlatform::default());
    let address = address(&peer, Transport::WebTransport);
    let dial = platform.connect_multistream(&address, DialOptions::default());
    let mut connection = block_on(dial).unwrap();
    let mut stream = block_on(samples::substream::open_ping(platform, &mut connection)).unwrap();
    stream.send(b"ping").unwrap();
    assert_eq!(block_on(stream.fill(4)).unwrap(), Some(&b"ping"[..]));
}
