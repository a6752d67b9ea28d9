//! The relay on real sockets, between ends that the standard library makes.

use std::{
    io::{ErrorKind, Read, Write},
    net::{Shutdown, TcpListener, TcpStream, UdpSocket},
    thread,
    time::{Duration, Instant},
};

use futures::executor::block_on;
use platform_peer::{
    Listen, Peer, Transport,
    relay::{Conditions, Counters, Relay},
};

const PATIENCE: Option<Duration> = Some(Duration::from_secs(60));
const ROUND_TRIP: Duration = Duration::from_millis(20);

fn slow() -> Conditions {
    Conditions::default().round_trip(ROUND_TRIP)
}

fn udp() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(PATIENCE).unwrap();
    socket
}

fn receive(socket: &UdpSocket) -> Vec<u8> {
    let mut buffer = [0; 64];
    let length = socket.recv(&mut buffer).unwrap();
    buffer[..length].to_vec()
}

fn await_packets(relay: &Relay, packets: u64) -> Counters {
    let start = Instant::now();
    while relay.counters().packets < packets {
        assert!(Some(start.elapsed()) < PATIENCE, "{:?}", relay.counters());
        thread::sleep(Duration::from_millis(1));
    }
    relay.counters()
}

fn tcp_pair(conditions: Conditions) -> (Relay, TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let relay = Relay::tcp(listener.local_addr().unwrap(), conditions).unwrap();
    let client = TcpStream::connect(relay.address()).unwrap();
    let (server, _) = listener.accept().unwrap();
    client.set_read_timeout(PATIENCE).unwrap();
    server.set_read_timeout(PATIENCE).unwrap();
    (relay, client, server)
}

fn abort(socket: TcpStream) {
    let raw = socket2::SockRef::from(&socket);
    raw.set_linger(Some(Duration::ZERO)).unwrap();
}

#[test]
fn each_dialler_gets_its_own_replies_after_a_round_trip() {
    let server = udp();
    let relay = Relay::udp(server.local_addr().unwrap(), slow()).unwrap();
    let start = Instant::now();
    let diallers: Vec<_> = (0..50).map(|number| (number, udp())).collect();
    for (number, dialler) in &diallers {
        dialler.send_to(&[*number], relay.address()).unwrap();
    }
    for _ in &diallers {
        let mut number = [0];
        let (_, source) = server.recv_from(&mut number).unwrap();
        server.send_to(&number, source).unwrap();
    }
    for (number, dialler) in &diallers {
        assert_eq!(receive(dialler), [*number]);
        assert!(start.elapsed() >= ROUND_TRIP);
    }
    assert_eq!(relay.counters().diallers, 50);
}

#[test]
fn the_counters_account_for_every_datagram() {
    let (server, dialler) = (udp(), udp());
    let bad = slow().loss(0.3).duplication(0.3);
    let relay = Relay::udp(server.local_addr().unwrap(), bad).unwrap();
    let send = |bytes: &[u8]| dialler.send_to(bytes, relay.address()).unwrap();
    (0..100).for_each(|number| _ = send(&[number]));
    await_packets(&relay, 100);
    relay.set_conditions(slow().outage(true)).unwrap();
    send(b"cut off");
    await_packets(&relay, 101);
    relay.set_conditions(slow()).unwrap();
    send(b"last");

    let before_last = std::iter::repeat_with(|| receive(&server)).take_while(|it| it != b"last");
    let arrived = before_last.count() as u64;
    let counters = relay.counters();
    assert!(counters.lost > 0 && counters.duplicated > 0, "{counters:?}");
    assert_eq!(arrived, 100 - counters.lost + counters.duplicated);
    assert_eq!(counters.cut_off, 1);
}

#[test]
fn tcp_keeps_bytes_and_half_closes_whatever_the_harm() {
    let bad = slow().jitter(ROUND_TRIP).loss(0.05).duplication(0.5);
    let (relay, mut client, mut server) = tcp_pair(bad.rate(20 << 20, 1 << 16));
    let mut request = vec![0; 6 << 20];
    fastrand::Rng::with_seed(1).fill(&mut request);
    let echo = thread::spawn(move || {
        let mut all = Vec::new();
        server.read_to_end(&mut all).unwrap();
        server.write_all(&all).unwrap();
    });
    let start = Instant::now();
    client.write_all(&request).unwrap();
    client.shutdown(Shutdown::Write).unwrap();
    let mut reply = Vec::new();
    client.read_to_end(&mut reply).unwrap();
    echo.join().unwrap();
    assert!(reply == request);
    assert!(start.elapsed() >= Duration::from_millis(600));
    assert!(relay.counters().lost > 0);
}

#[test]
fn a_tcp_reset_passes_through_even_while_the_other_side_writes() {
    for writes in [false, true] {
        let (_relay, mut client, server) = tcp_pair(slow());
        if writes {
            client.write_all(b"late").unwrap();
        }
        abort(server);
        let error = client.read(&mut [0]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
}

#[test]
fn a_tcp_reset_passes_through_after_an_end() {
    let (_relay, mut client, server) = tcp_pair(slow());
    server.shutdown(Shutdown::Write).unwrap();
    assert_eq!(client.read(&mut [0]).unwrap(), 0);
    abort(server);
    let start = Instant::now();
    while client.take_error().unwrap().is_none() {
        assert!(Some(start.elapsed()) < PATIENCE, "no reset came");
        thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn an_outage_holds_tcp_until_it_is_over() {
    let (relay, mut client, mut server) = tcp_pair(Conditions::default());
    relay.set_conditions(slow().outage(true)).unwrap();
    client.write_all(b"x").unwrap();
    assert_eq!(await_packets(&relay, 1).cut_off, 1);
    server.set_read_timeout(Some(ROUND_TRIP * 5)).unwrap();
    assert!(server.read(&mut [0]).is_err());
    relay.set_conditions(slow()).unwrap();
    server.set_read_timeout(PATIENCE).unwrap();
    assert_eq!(server.read(&mut [0]).unwrap(), 1);
}

#[test]
fn a_listener_can_stand_behind_one() {
    let peer = Peer::start().unwrap();
    let listen = |listen| block_on(peer.control().listen(listen)).unwrap();
    let listener = listen(Listen::echo(Transport::Tcp).through(slow()));
    let address = format!("/ip4/127.0.0.1/tcp/{}", listener.port());
    assert_eq!(listener.address(), address);
    let mut socket = TcpStream::connect(("127.0.0.1", listener.port())).unwrap();
    let start = Instant::now();
    socket.write_all(b"hello").unwrap();
    socket.read_exact(&mut [0; 5]).unwrap();
    assert!(start.elapsed() >= ROUND_TRIP);
    assert_eq!(block_on(listener.set_conditions(slow())).unwrap().bytes, 10);

    let direct = listen(Listen::echo(Transport::Tcp));
    let error = block_on(direct.set_conditions(slow())).unwrap_err();
    assert!(error.to_string().contains("Listen::through"), "{error}");
}

#[test]
fn what_cannot_be_honoured_is_refused() {
    let server = udp();
    let target = server.local_addr().unwrap();
    for (conditions, word) in [
        (slow().loss(2.0), "loss"),
        (slow().duplication(f64::NAN), "duplication"),
        (slow().jitter(Duration::MAX), "jitter"),
        (slow().rate(0, 1), "rate"),
    ] {
        let error = Relay::udp(target, conditions).unwrap_err();
        assert!(error.to_string().contains(word), "{error}");
    }
    for address in ["", "/ip4/127.0.0.1", "/ip4/127.0.0.1/sctp/1"] {
        let error = Relay::before(address, slow()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    }
    let error = Relay::udp(([0, 0, 0, 0], target.port()).into(), slow()).unwrap_err();
    assert!(error.to_string().contains("loopback"), "{error}");
}
