//! Dialling through a proxy, on a runtime that notes every look-up and socket (rule 28).

use std::{
    io::{Read, Write},
    sync::atomic::Ordering,
    time::Duration,
};

use platform_core::{
    Address, ConnectErrorKind as Kind, DialOptions, Limits, Policy, Proxy, ProxyRules, prelude::*,
};
use platform_peer::{Listen, Peer, Transport, Welcome};
use platform_sockets::SocketPlatform;

use crate::{
    proxy_server::{Behaviour, proxy, success},
    rig::{BLACK_HOLE, Rig, dial, dial_asking, rig, run, serve},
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
        ("socks5", socks(99), Kind::Proxy, "unknown code 0x63"),
        (
            "socks5",
            socks(0xf0),
            Kind::Unreachable,
            "descriptor was not found",
        ),
        (
            "socks5",
            socks(0xf1),
            Kind::Unreachable,
            "descriptor is invalid",
        ),
        ("socks5", socks(0xf2), Kind::Unreachable, "introduction"),
        ("socks5", socks(0xf3), Kind::Unreachable, "rendezvous"),
        (
            "socks5",
            socks(0xf4),
            Kind::Unreachable,
            "wants client authorization",
        ),
        (
            "socks5",
            socks(0xf5),
            Kind::Unreachable,
            "authorization in Tor is wrong",
        ),
        (
            "socks5",
            socks(0xf6),
            Kind::Unreachable,
            "address is invalid",
        ),
        ("socks5", socks(0xf7), Kind::TimedOut, "introduction"),
        (
            "socks5",
            Answer(vec![5, 5]),
            Kind::Refused,
            "nothing listens",
        ),
        (
            "socks5",
            Greet(&[5, 2, 5, 1]),
            Kind::Proxy,
            "refused the credentials",
        ),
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
fn the_answers_of_common_http_proxies_blame_the_right_party() {
    for (status_line, kind) in [
        // Tor.
        ("403 Forbidden (connection refused)", Kind::Refused),
        ("403 Forbidden (connection reset)", Kind::Unreachable),
        ("403 Forbidden (exit policy)", Kind::Proxy),
        ("404 Not Found (resolve failed)", Kind::Unreachable),
        ("503 Service Unavailable (no route)", Kind::Unreachable),
        ("501 Tor is not an HTTP Proxy", Kind::Proxy),
        // Tinyproxy.
        ("500 Unable to connect", Kind::Unreachable),
        ("502 Unable to connect to upstream proxy", Kind::Proxy),
        // Privoxy.
        ("404 No such domain", Kind::Unreachable),
        ("503 Connect failed", Kind::Unreachable),
        ("503 Forwarding failure", Kind::Proxy),
        ("503 Too many open connections", Kind::Proxy),
        ("500 Internal Privoxy Error", Kind::Proxy),
        // A web server that is no proxy.
        ("404 Not Found", Kind::Proxy),
    ] {
        let answer = Behaviour::Answer(format!("HTTP/1.0 {status_line} SECRET\r\n\r\n").into());
        fails(
            proxy("http", answer).0,
            Duration::MAX,
            kind,
            &status_line[..3],
        );
    }
}

#[test]
fn a_scheme_of_authentication_that_we_lack_is_named() {
    for (challenges, words) in [
        ("Negotiate", "by Negotiate, and only Basic"),
        (
            "ntlm\r\nproxy-authenticate: Negotiate SECRET==",
            "by Negotiate or NTLM,",
        ),
        (
            "Digest realm=\"a\\\", Basic SECRET\",\r\n basic = 1",
            "by Digest,",
        ),
        ("SECRET", "by an unknown scheme"),
        (
            "Negotiate,\r\n\tBASIC realm=\"a\"",
            "refused the credentials",
        ),
    ] {
        let answer = format!("HTTP/1.1 407 No\r\nProxy-Authenticate: {challenges}\r\n\r\n");
        let (proxy, _) = proxy("http", Behaviour::Answer(answer.into()));
        fails(proxy, Duration::MAX, Kind::Proxy, words);
    }
}

#[test]
fn a_success_is_taken_in_the_spellings_that_proxies_use() {
    for (scheme, replies) in [
        // The password is accepted under the version of SOCKS.
        ("socks5", &b"\x05\x02\x05\0\x05\0\0\x01addr\0\x01first"[..]),
        ("socks5", b"\x05\0\x05\0\0\x04an IPv6 address.\0\x01first"),
        (
            "http",
            b"HTTP/1.1 200 OK\r\nVia: a,\r\n b\r\n\tc\r\n\r\nfirst",
        ),
        ("http", b"HTTP/1.0  200\nProxy-agent : a\n\nfirst"),
    ] {
        let (proxy, _) = proxy(scheme, Behaviour::Greet(replies));
        let proxy = proxy.with_credentials("me", "secret").unwrap();
        let mut stream = dial(&rig(&[]).proxy(proxy).build(), "tcp://a.test:1").unwrap();
        assert_eq!(run(stream.fill(5)), Ok(Some(&b"first"[..])));
    }
}

#[test]
fn plain_tcp_keeps_its_fin_for_the_close_so_that_the_reply_is_not_lost() {
    for scheme in SCHEMES {
        let (may_reply, is_told) = std::sync::mpsc::channel();
        let (port, server) = serve(move |mut socket| {
            socket.read_exact(&mut [0; 3])?;
            is_told.recv().unwrap();
            // A FIN that had left with `close_send` would now have time to close the way back.
            std::thread::sleep(Duration::from_millis(100));
            socket.write_all(b"reply")?;
            socket.read_to_end(&mut Vec::new())
        });
        let platform = rig(&[]).proxy(proxy(scheme, Behaviour::Relay).0).build();
        let mut stream = dial(&platform, &format!("tcp://a.test:{port}")).unwrap();
        assert!(!stream.signals_half_close());
        stream.send(b"ask").unwrap();
        stream.close_send();
        run(stream.flush()).unwrap();
        may_reply.send(()).unwrap();
        assert_eq!(run(stream.fill(5)), Ok(Some(&b"reply"[..])));
        run(stream.close()).unwrap();
        assert_eq!(server.join().unwrap().unwrap(), 0);
    }
}

#[test]
fn only_a_host_in_no_proxy_is_dialled_directly() {
    let (through, asked) = proxy("http", Behaviour::Answer(success("http").into()));
    let rules = ProxyRules::from_variables(|name| match name {
        "HTTPS_PROXY" => Some(format!("127.0.0.1:{}", through.port())),
        "NO_PROXY" => Some("near.test".into()),
        _ => None,
    });
    let platform = rig(&["127.0.0.1"]).proxy_rules(rules.unwrap()).build();
    let (listener, port) = crate::rig::listen();
    let reached = |host| {
        let stream = dial(&platform, &format!("tcp://{host}:{port}")).unwrap();
        stream.details().peer_address
    };
    assert_eq!(reached("far.test"), None);
    assert_eq!(asked.recv().unwrap().authority, format!("far.test:{port}"));
    assert_eq!(reached("near.test"), listener.local_addr().ok());
    assert_eq!(spied(&platform), ["near.test", "127.0.0.1", "127.0.0.1"]);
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
    for said in [&[][..], &[5, 2]] {
        let (stalling, _) = proxy("socks5", Behaviour::Greet(said));
        fails(stalling, short, Kind::Proxy, "timed out");
    }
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
