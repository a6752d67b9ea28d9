//! Dialling through a proxy, on a runtime that notes every look-up and socket (rule 28).

use std::{sync::atomic::Ordering, time::Duration};

use platform_core::{
    Address, ConnectErrorKind as Kind, DialOptions, Limits, Policy, Proxy, prelude::*,
};
use platform_peer::{Listen, Peer, Transport, Welcome};
use platform_sockets::SocketPlatform;

use crate::{
    proxy_server::{Behaviour, proxy, success},
    rig::{BLACK_HOLE, Rig, dial, dial_asking, rig, run},
};

const SCHEMES: [&str; 2] = ["socks5", "http"];

/// The names that were looked up, and the IP addresses that were dialled. There was no UDP.
fn spied(platform: &SocketPlatform<Rig>) -> Vec<String> {
    let spy = platform.runtime();
    assert_eq!(spy.udp_sockets.load(Ordering::Relaxed), 0);
    let mut all = spy.look_ups.lock().unwrap().clone();
    all.extend(
        spy.attempts
            .lock()
            .unwrap()
            .iter()
            .map(|(ip, _)| ip.to_string()),
    );
    all
}

#[test]
fn every_transport_goes_through_and_only_the_proxy_is_dialled() {
    let peer = Peer::start().unwrap();
    for scheme in SCHEMES {
        for transport in [
            Transport::Tcp,
            Transport::Tls,
            Transport::Ws,
            Transport::Wss,
        ] {
            let listener = run(peer.control().listen(Listen::echo(transport))).unwrap();
            let (proxy, asked) = proxy(scheme, Behaviour::Relay);
            let builder = rig(&["127.0.0.1"]).add_roots_pem(peer.ca_pem()).unwrap();
            let platform = builder.without_system_roots().proxy(proxy).build();
            let authority = format!("localhost:{}", listener.port());
            let mut stream =
                dial(&platform, &format!("{}://{authority}", transport.name())).unwrap();
            stream.send(b"hello").unwrap();
            assert_eq!(run(stream.fill(5)), Ok(Some(&b"hello"[..])));
            run(stream.close()).unwrap();
            assert_eq!(asked.recv().unwrap().authority, authority);
            assert_eq!(spied(&platform), ["127.0.0.1"]);
            assert_eq!(stream.details().peer_address, None);
        }
    }
}

#[test]
fn a_dial_has_its_own_credentials_and_loses_no_byte_behind_the_reply() {
    let onion = format!("{}.onion:8333", "a".repeat(56));
    for scheme in SCHEMES {
        // The platform's own is never reached.
        let platform = rig(&[])
            .proxy(format!("{scheme}://{BLACK_HOLE}").parse().unwrap())
            .build();
        for (authority, password) in [
            (&*onion, "one"),
            ("[2001:db8::1]:1", "t:w\r\no"),
            ("192.0.2.1:2", "é"),
        ] {
            let (proxy, asked) = proxy(
                scheme,
                Behaviour::Answer([success(scheme), b"first"].concat()),
            );
            let request =
                DialOptions::default().with_proxy(proxy.with_credentials("me", password).unwrap());
            let mut stream =
                dial_asking(&platform, &format!("tcp://{authority}"), request).unwrap();
            assert_eq!(run(stream.fill(5)), Ok(Some(&b"first"[..])));
            let asked = asked.recv().unwrap();
            assert_eq!(
                (&*asked.authority, asked.credentials),
                (authority, Some(format!("me:{password}")))
            );
        }
        assert_eq!(spied(&platform), ["127.0.0.1"; 3]);
    }
}

#[test]
fn there_is_no_udp_and_no_keep_alive_that_would_probe_the_proxy() {
    let platform = rig(&["127.0.0.1"])
        .proxy("http://127.0.0.1:1".parse().unwrap())
        .build();
    let address =
        Address::webrtc_direct("a.test".parse::<platform_core::Host>().unwrap(), 1, [0; 32]);
    assert!(!platform.supports(address.kind()));
    let error = run(platform.connect_multistream(&address, DialOptions::default())).unwrap_err();
    assert_eq!(error.kind(), Kind::Unsupported);

    let second = Duration::from_secs(1);
    let request = DialOptions::default()
        .with_keep_alive(second, second)
        .unwrap();
    let error = dial_asking(&platform, "tls://a.test:1", request).unwrap_err();
    assert_eq!(error.kind(), Kind::Unsupported);
    assert!(error.message().contains("would probe the proxy"), "{error}");
    assert!(spied(&platform).is_empty());
}

#[test]
fn the_policy_judges_the_peer_and_not_the_proxy() {
    let (by_ip, _) = proxy("http", Behaviour::Answer(success("http").into()));
    let by_name = format!("http://localhost:{}", by_ip.port())
        .parse()
        .unwrap();
    let policy = Policy::default()
        .refuse_private()
        .allow_only(&[platform_core::Transport::Tcp]);
    let platform = rig(&["127.0.0.1"]).policy(policy).proxy(by_name).build();
    for address in ["tcp://127.0.0.1:1", "tcp://a.internal:1", "ws://a.test"] {
        assert_eq!(
            dial(&platform, address).unwrap_err().kind(),
            Kind::Forbidden
        );
    }
    dial(&platform, "tcp://a.test:1").unwrap();
    assert_eq!(spied(&platform), ["localhost", "127.0.0.1"]);
}

/// Dials with credentials, which no error may show, and checks that nothing went round the proxy.
#[track_caller]
fn fails(proxy: Proxy, timeout: Duration, kind: Kind, words: &str) {
    let host = proxy.host().to_string();
    let limits = Limits::default().with_connect_timeout(timeout).unwrap();
    let builder = rig(&["127.0.0.1"]).limits(limits);
    let platform = builder
        .proxy(proxy.with_credentials("SECRET", "SECRET").unwrap())
        .build();
    let error = dial(&platform, "tcp://a.test:1").unwrap_err();
    let shown = format!("{error} {error:?} {platform:?}");
    assert!(
        error.kind() == kind && shown.contains(words) && !shown.contains("SECRET"),
        "{shown}"
    );
    assert!(
        spied(&platform).iter().all(|seen| *seen == host),
        "{:?}",
        spied(&platform)
    );
}

#[test]
fn a_refusal_or_a_lie_is_laid_on_the_proxy_or_on_the_peer() {
    use Behaviour::{Answer, Greet, HangUp};
    let socks = |code| Answer(vec![5, code, 0, 1, 0, 0, 0, 0, 0, 0]);
    let http = |status| Answer(format!("HTTP/1.1 {status} SECRET\r\nA: SECRET\r\n\r\n").into());
    let endless = ["HTTP/1.1 100 Continue\r\n\r\n"; 1000].concat();
    for (scheme, behaviour, kind, words) in [
        (
            "socks5",
            socks(1),
            Kind::Unreachable,
            "did not reach a.test:1",
        ),
        ("socks5", socks(2), Kind::Proxy, "its rules forbid"),
        (
            "socks5",
            socks(4),
            Kind::Unreachable,
            "unknown or unreachable",
        ),
        ("socks5", socks(5), Kind::Refused, "did not reach a.test:1"),
        ("socks5", socks(6), Kind::TimedOut, "did not reach a.test:1"),
        ("socks5", socks(99), Kind::Proxy, "not SOCKS5"),
        (
            "socks5",
            Answer(vec![5, 0, 0, 9]),
            Kind::Proxy,
            "not SOCKS5",
        ),
        ("socks5", Greet(b"HTTP/1.1 400"), Kind::Proxy, "not SOCKS5"),
        ("socks5", Greet(&[5, 1]), Kind::Proxy, "not SOCKS5"),
        (
            "socks5",
            Greet(&[5, 0xff]),
            Kind::Proxy,
            "takes no password",
        ),
        (
            "socks5",
            Greet(&[5, 2, 1, 1]),
            Kind::Proxy,
            "refused the credentials",
        ),
        ("socks5", HangUp, Kind::Proxy, "closed the connection"),
        ("http", http(101), Kind::Proxy, "HTTP 101"),
        ("http", http(301), Kind::Proxy, "HTTP 301"),
        ("http", http(403), Kind::Proxy, "its rules forbid"),
        ("http", http(407), Kind::Proxy, "refused the credentials"),
        (
            "http",
            http(502),
            Kind::Unreachable,
            "did not reach a.test:1",
        ),
        ("http", http(504), Kind::TimedOut, "did not reach a.test:1"),
        ("http", Greet(&[5, 0xff]), Kind::Proxy, "not HTTP"),
        ("http", Answer(endless.into()), Kind::Proxy, "longer than"),
        ("http", HangUp, Kind::Proxy, "closed the connection"),
    ] {
        fails(proxy(scheme, behaviour).0, Duration::MAX, kind, words);
    }
}

#[test]
fn a_proxy_that_is_not_there_or_stalls_has_no_fall_back() {
    let peer = Peer::start().unwrap();
    let closed = run(peer
        .control()
        .listen(Listen::new(Transport::Tcp).welcome(Welcome::Refuse)))
    .unwrap();
    let at = |place: &str| format!("socks5://{place}").parse().unwrap();
    let (ever, short) = (Duration::MAX, Duration::from_millis(300));
    fails(
        at(&format!("127.0.0.1:{}", closed.port())),
        ever,
        Kind::Proxy,
        "refused",
    );
    fails(at("missing.test"), ever, Kind::Proxy, "no such name");
    fails(at("a.onion"), ever, Kind::Proxy, "only through Tor");
    fails(at(BLACK_HOLE), short, Kind::Proxy, "timed out");
    fails(
        proxy("socks5", Behaviour::Greet(b"")).0,
        short,
        Kind::Proxy,
        "timed out",
    );
    // These may be waiting for the peer. The limit must leave a busy machine time to get that far.
    std::thread::scope(|scope| {
        for scheme in SCHEMES {
            let (stalling, _) = proxy(scheme, Behaviour::Answer(Vec::new()));
            scope.spawn(|| {
                fails(
                    stalling,
                    Duration::from_secs(5),
                    Kind::TimedOut,
                    "the connect through",
                )
            });
        }
    });
}
