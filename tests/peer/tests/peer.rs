//! The peer against clients that are not the platform's: the standard library and tungstenite.

use std::{
    io::{BufRead, BufReader, ErrorKind, Read, Write},
    net::{Shutdown, TcpStream},
    process::{Command, Stdio},
    sync::{Arc, mpsc},
    time::Duration,
};

use futures::{FutureExt, executor::block_on};
use platform_peer::{
    Control, End, Greeting, Host, Listen, Listener, Peer, Step, Transport, Until, Welcome, pattern,
};
use tungstenite::{Message, WebSocket, protocol::CloseFrame};

fn listen(listen: Listen) -> (Peer, Listener) {
    let peer = Peer::start().unwrap();
    let listener = block_on(peer.control().listen(listen)).unwrap();
    (peer, listener)
}

fn dial(listener: &Listener) -> TcpStream {
    let socket = TcpStream::connect(("127.0.0.1", listener.port())).unwrap();
    let patience = Some(Duration::from_secs(60));
    socket.set_read_timeout(patience).unwrap();
    socket
}

fn upgrade<S: Read + Write>(socket: S) -> WebSocket<S> {
    let upgraded = tungstenite::client("ws://example.invalid/a?b", socket);
    upgraded.map_err(|error| error.to_string()).unwrap().0
}

fn abort(socket: TcpStream) {
    let raw = socket2::SockRef::from(&socket);
    raw.set_linger(Some(Duration::ZERO)).unwrap();
}

#[test]
fn the_pattern_is_the_same_from_any_offset() {
    let whole = pattern::bytes(0, 200_000);
    assert_eq!(pattern::bytes(65_000, 100_000), whole[65_000..165_000]);
    assert_eq!(pattern::hash(200_000), crc32fast::hash(&whole));
    assert_eq!(pattern::first_difference(7, &whole[7..]), None);
    let mut spoilt = whole[7..].to_vec();
    spoilt[70_000] ^= 1;
    assert_eq!(pattern::first_difference(7, &spoilt), Some(70_007));
}

#[test]
fn it_tells_a_fin_from_a_reset() {
    let (_peer, listener) = listen(Listen::new(Transport::Tcp));
    let mut socket = dial(&listener);
    socket.write_all(&pattern::bytes(0, 300_000)).unwrap();
    socket.shutdown(Shutdown::Write).unwrap();
    let seen = block_on(listener.stream(0).wait(Until::Ended)).unwrap();
    assert_eq!(seen.end, Some(End::Fin));
    assert_eq!(
        (seen.received, seen.hash),
        (300_000, pattern::hash(300_000))
    );

    let socket = dial(&listener);
    block_on(listener.stream(1).seen()).unwrap();
    abort(socket);
    let seen = block_on(listener.stream(1).wait(Until::Ended)).unwrap();
    assert_eq!(seen.end, Some(End::Reset));
}

#[test]
fn it_sees_a_reset_after_a_fin() {
    let (_peer, listener) = listen(Listen::new(Transport::Tcp));
    let (socket, remote) = (dial(&listener), listener.stream(0));
    socket.shutdown(Shutdown::Write).unwrap();
    assert_eq!(block_on(remote.wait(Until::Ended)).unwrap().resets, 0);
    abort(socket);
    let seen = block_on(remote.wait(Until::Gone)).unwrap();
    assert_eq!((seen.end, seen.resets), (Some(End::Fin), 1));
}

#[test]
fn a_reset_that_a_write_meets_first_is_still_a_reset() {
    let (_peer, listener) = listen(Listen::new(Transport::Tcp));
    let (socket, remote) = (dial(&listener), listener.stream(0));
    block_on(remote.pause()).unwrap();
    abort(socket);
    block_on(remote.run([Step::Send(u64::MAX)])).unwrap();
    let seen = block_on(remote.wait(Until::Done)).unwrap();
    assert!(seen.send_error.is_some() && seen.end.is_none(), "{seen:?}");
    block_on(remote.resume()).unwrap();
    let seen = block_on(remote.wait(Until::Ended)).unwrap();
    assert_eq!(seen.end, Some(End::Reset));
}

#[test]
fn it_sends_a_real_reset() {
    let (_peer, listener) = listen(Listen::new(Transport::Tcp));
    let mut socket = dial(&listener);
    block_on(listener.stream(0).run([Step::Send(5), Step::Reset])).unwrap();
    let error = socket.read_to_end(&mut Vec::new()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ConnectionReset);
}

#[test]
fn a_paused_stream_reads_nothing() {
    let (_peer, listener) = listen(Listen::new(Transport::Tcp));
    let (mut socket, remote) = (dial(&listener), listener.stream(0));
    block_on(remote.pause()).unwrap();
    socket.write_all(b"abc").unwrap();
    block_on(remote.run([Step::Send(1)])).unwrap();
    socket.read_exact(&mut [0]).unwrap();
    assert_eq!(block_on(remote.seen()).unwrap().received, 0);
    block_on(remote.resume()).unwrap();
    let seen = block_on(remote.wait(Until::Received(3))).unwrap();
    assert_eq!(seen.received, 3);
}

#[test]
fn it_echoes_over_websocket_and_records_the_request() {
    let (_peer, listener) = listen(Listen::echo(Transport::Ws));
    let mut socket = upgrade(dial(&listener));
    let message = Message::binary(pattern::bytes(0, 70_001));
    socket.send(message.clone()).unwrap();
    assert_eq!(socket.read().unwrap(), message);
    socket.close(None).unwrap();
    assert!(socket.read().unwrap().is_close());
    socket.get_ref().shutdown(Shutdown::Write).unwrap();
    let seen = block_on(listener.stream(0).wait(Until::Gone)).unwrap();
    assert_eq!((seen.end, seen.resets), (Some(End::Close(None)), 0));
    assert_eq!(seen.target.as_deref(), Some("/a?b"));
    assert_eq!(seen.host.as_deref(), Some("example.invalid"));
}

#[test]
fn a_close_that_aborts_is_answered_unasked() {
    let (_peer, listener) = listen(Listen::new(Transport::Ws));
    let mut socket = upgrade(dial(&listener));
    let (code, reason) = (4000.into(), "".into());
    socket.close(Some(CloseFrame { code, reason })).unwrap();
    assert!(socket.read().unwrap().is_close());
    socket.get_ref().shutdown(Shutdown::Write).unwrap();
    let seen = block_on(listener.stream(0).wait(Until::Gone)).unwrap();
    assert_eq!(seen.end, Some(End::Close(Some(4000))));
}

#[test]
fn only_the_proper_certificate_verifies() {
    let peer = Peer::start().unwrap();
    let mut roots = rustls::RootCertStore::empty();
    roots.add(peer.ca_der().to_vec().into()).unwrap();
    #[allow(deprecated, reason = "as in the peer")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let handshake = |welcome, name: &'static str| {
        let listen = Listen::new(Transport::Wss).welcome(welcome);
        let listener = block_on(peer.control().listen(listen)).unwrap();
        let name = name.try_into().unwrap();
        let mut tls = rustls::ClientConnection::new(config.clone().into(), name).unwrap();
        let result = tls.complete_io(&mut dial(&listener));
        result.map(drop).map_err(|error| error.to_string())
    };
    for name in ["localhost", "127.0.0.1", "::1"] {
        assert_eq!(handshake(Welcome::Proper, name), Ok(()));
    }
    let error = handshake(Welcome::UntrustedCertificate, "localhost").unwrap_err();
    assert!(error.contains("UnknownIssuer"), "{error}");
    let error = handshake(Welcome::MisnamedCertificate, "localhost").unwrap_err();
    assert!(error.contains("not valid for name"), "{error}");
}

#[test]
fn orders_fail_once_the_peer_has_stopped() {
    let (peer, listener) = listen(Listen::new(Transport::Tcp));
    drop(peer);
    let error = block_on(listener.stream(0).seen()).unwrap_err();
    assert_eq!(error.to_string(), "the reference peer: it has stopped");
}

#[test]
fn the_binary_takes_orders_over_websocket_until_its_input_closes() {
    let mut child = Command::new(env!("CARGO_BIN_EXE_platform-peer"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let greeting: Greeting = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
    assert!(greeting.echo[&Transport::Wss].ends_with("/tls/ws"));

    let authority = greeting.control.split('/').nth(2).unwrap();
    let connect = |url: &str| tungstenite::client(url, TcpStream::connect(authority).unwrap()).ok();
    assert!(connect(&format!("ws://{authority}/")).is_none());
    let (mut socket, _) = connect(&greeting.control).unwrap();

    let (outbox, sent) = mpsc::channel();
    let (control, inbox) = Control::over_messages(move |text| drop(outbox.send(text.to_owned())));
    let mut listening = Box::pin(control.listen(Listen::new(Transport::Ws).host(Host::Ip6)));
    assert!(listening.as_mut().now_or_never().is_none());
    socket.send(Message::text(sent.recv().unwrap())).unwrap();
    inbox.deliver(&socket.read().unwrap().into_data()).unwrap();
    let listener = block_on(listening).unwrap();
    let address = format!("/ip6/::1/tcp/{}/ws", listener.port());
    assert_eq!(listener.address(), address);

    drop(child.stdin.take());
    assert!(child.wait().unwrap().success());
    inbox.close();
    assert!(block_on(listener.accepted()).is_err());
}
