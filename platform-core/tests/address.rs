//! Parsing and printing addresses. None of them is dialled.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use fastrand::Rng;
use multiaddr::{Multiaddr, Protocol};
use platform_core::{Address, AddressErrorKind, Family, Host, HostKind, Transport};

fn parse(text: &str) -> Address {
    text.parse().unwrap_or_else(|e| panic!("{text}: {e}"))
}

fn rows() -> impl Iterator<Item = [&'static str; 3]> {
    let lines = include_str!("addresses.tsv").lines().skip(1);
    lines.map(|line| line.split('\t').collect::<Vec<_>>().try_into().unwrap())
}

#[test]
fn each_form_gives_its_result() {
    for [input, result, expected] in rows() {
        match input.parse::<Address>() {
            Ok(address) => {
                assert_eq!(result, "ok", "{input}");
                let printed = if expected == "=" { input } else { expected };
                assert_eq!(address.to_string(), printed);
                assert_eq!(parse(printed), address);
            }
            Err(error) => {
                let message = error.to_string();
                assert!(message.starts_with(result), "{input}: {message}");
                assert!(message.contains(expected), "{input}: {message}");
                assert!(!message.contains("secret"), "{message}");
            }
        }
    }
}

#[test]
fn accessors_and_constructors_agree_with_the_text() {
    let id = "12D3KooWHFd1gyNYFqxt7ke9FY2VoVVWY2XSPhvL9vg2pB6wQGfa";
    let ip = Ipv4Addr::new(192, 0, 2, 1);
    let address = Address::secure_websocket(ip, 8443)
        .with_server_name("Node.example".parse().unwrap())
        .and_then(|address| address.with_path("v1/rpc?k=a%20b"))
        .unwrap()
        .with_peer_id(id.parse().unwrap());
    assert_eq!(address, parse(&address.to_string()));
    assert_eq!((address.host(), address.port()), (&Host::from(ip), 8443));
    assert_eq!(address.path(), Some("/v1/rpc?k=a%20b"));
    assert_eq!(
        address.url().unwrap(),
        "wss://node.example:8443/v1/rpc?k=a%20b"
    );
    assert_eq!(address.peer_id().unwrap().as_str(), id);

    let address = Address::websocket(Ipv6Addr::LOCALHOST, 80);
    assert_eq!(address.url().unwrap(), "ws://[::1]/");
    let kind = address.kind();
    assert_eq!(
        (kind.transport, kind.host, kind.local),
        (Transport::WebSocket, HostKind::Ipv6, true)
    );
    assert!(parse("/dns/app.localhost./tcp/1").kind().local);
    assert!(!parse("/dns/localhost.example/tcp/1").kind().local);
    assert!(matches!(
        parse("/dns6/a/tcp/1").host(),
        Host::Name(_, Family::V6)
    ));

    let tcp = Address::tcp(ip, 1);
    assert_eq!((tcp.path(), tcp.url()), (None, None));
    assert!(tcp.certhashes().is_empty());
    assert!(tcp.clone().with_path("/").is_err());
    assert!(tcp.with_server_name("a".parse().unwrap()).is_err());
}

#[test]
fn a_webtransport_address_takes_several_certhashes() {
    let bare = Address::webtransport(Ipv4Addr::LOCALHOST, 443);
    let hashed = bare.with_certhash([1; 32]).unwrap();
    let hashed = parse(&hashed.with_certhash([2; 32]).unwrap().to_string());
    assert_eq!(hashed.certhashes(), [[1; 32], [2; 32]]);
    let webrtc = Address::webrtc_direct(Ipv4Addr::LOCALHOST, 1, [1; 32]);
    assert!(webrtc.with_certhash([2; 32]).is_err());
}

#[test]
fn a_path_cannot_alter_the_request() {
    let address = parse("/dns/a/tcp/80/ws/http-path/x%20HTTP%2F1.1%0D%0AEvil:%23%5C%FF");
    assert_eq!(address.path(), Some("/x%20HTTP/1.1%0D%0AEvil:%23%5C%FF"));
    assert_eq!(parse("ws://a/é b").path(), Some("/%C3%A9%20b"));
}

#[test]
fn tls_and_socket_addresses_are_built_without_text() {
    let tls = Address::tls(Ipv4Addr::LOCALHOST, 1).with_server_name("a".parse().unwrap());
    let tls = tls.unwrap();
    assert_eq!(tls, parse("/ip4/127.0.0.1/tcp/1/tls/sni/a"));
    assert_eq!((tls.transport(), tls.url()), (Transport::Tls, None));
    let socket: SocketAddr = "[::1]:8333".parse().unwrap();
    assert_eq!(Address::from(socket), parse("/ip6/::1/tcp/8333"));
}

#[test]
fn no_slip_puts_a_key_in_an_error() {
    let long = format!("wss://node.example{}", "SECRET".repeat(11));
    for text in [
        "SECRET",
        "/SECRET",
        "node.example/v3/SECRET",
        "node.example:443/SECRET",
        "node.example?key=SECRET",
        "user:SECRET@node.example:443",
        "//node.example/SECRET",
        "wss//node.example/SECRET",
        "wss:/node.example/SECRET",
        "\"wss://node.example/SECRET\"",
        "https://node.example/SECRET",
        "wss://node.example:443SECRET",
        "wss://node.example:443:SECRET",
        "wss://node.example:99999/SECRET",
        "wss://node.example\\v3\\SECRET",
        "wss://node.example SECRET",
        "wss://node.example&key=SECRET",
        "wss://node.example/#SECRET",
        "wss://[::1]SECRET",
        "wss://[::1/SECRET",
        "wss://SECRET@node.example",
        "wss://SECRET:SECRET@node.example:1",
        "wss://user:SECRET/x@node.example",
        "wss://SECRET!:1?@node.example",
        "tls://node.example:1?SECRET",
        "/dns/SECRET:SECRET@node.example/tcp/1",
        "/dns/node.example?SECRET/tcp/1",
        "/dns/node.example/SECRET",
        "/dns/node.example/tcp/SECRET",
        "/dns/node.example/tcp/443/wss/SECRET",
        "/dns/node.example/tcp/443/wss?key=SECRET",
        "/dns/node.example/tcp/443/wss/http-path/v3/SECRET",
        &long,
    ] {
        let error = text.parse::<Address>().expect_err(text);
        let shown = format!("{error} {error:?}").to_uppercase();
        assert!(!shown.contains("SECRET"), "{text}: {error}");
    }
}

#[test]
fn only_display_shows_a_path() {
    let address = parse("wss://node.example/v3?key=SECRET");
    assert!(address.to_string().contains("SECRET"));
    assert_eq!(
        format!("{address:#?}"),
        "Address(/dns/node.example/tcp/443/wss/http-path/...)"
    );
    let plain = parse("/dns/node.example/tcp/443/wss");
    assert_eq!(plain.redacted().to_string(), plain.to_string());
}

#[test]
fn white_space_from_any_editor_is_ignored() {
    let text = "\u{feff}\t/dns/a/tcp/1\u{a0}\r\n";
    assert_eq!(parse(text), parse("/dns/a/tcp/1"));
}

#[test]
fn long_input_is_refused_and_the_longest_address_still_round_trips() {
    let error = " ".repeat(4097).parse::<Address>().unwrap_err();
    assert_eq!(error.kind(), AddressErrorKind::Malformed);
    assert!(error.message().contains("4096"));

    let name = [&*"a".repeat(63); 4].join(".")[2..].to_owned() + ".";
    let id = "12D3KooWHFd1gyNYFqxt7ke9FY2VoVVWY2XSPhvL9vg2pB6wQGfa";
    let base = parse(&format!(
        "/dns6/{name}/tcp/65535/tls/sni/{name}/ws/p2p/{id}"
    ));
    for unit in ["a", "/", " "] {
        let paths = (1..5000).map(|length| base.clone().with_path(&unit.repeat(length)));
        let longest = paths.step_by(7).map_while(Result::ok).last().unwrap();
        assert_eq!(parse(&longest.to_string()), longest);
    }
}

fn random_multiaddr(rng: &mut Rng) -> (Multiaddr, Transport, u16) {
    let name = format!("n{}.example", rng.u32(..));
    let port = rng.u16(..);
    let mut digest = [0; 32];
    rng.fill(&mut digest);
    let hash = multiaddr::multihash::Multihash::wrap(0x12, &digest).unwrap();
    let mut protocols = vec![match rng.u8(..5) {
        0 => Protocol::Ip4(rng.u32(..).into()),
        1 => Protocol::Ip6((rng.u128(..) >> rng.u32(..128)).into()),
        2 => Protocol::Dns(name.clone().into()),
        3 => Protocol::Dns4(name.clone().into()),
        _ => Protocol::Dns6(name.clone().into()),
    }];
    let (tcp, ws) = (Protocol::Tcp(port), Protocol::Ws("/".into()));
    let (transport, rest) = match rng.u8(..6) {
        0 => (Transport::Tcp, vec![tcp]),
        4 => (Transport::Tls, vec![tcp, Protocol::Tls]),
        1 => (Transport::WebSocket, vec![tcp, ws]),
        2 => (
            Transport::SecureWebSocket,
            vec![tcp, Protocol::Wss("/".into())],
        ),
        3 => (
            Transport::SecureWebSocket,
            vec![tcp, Protocol::Tls, Protocol::Sni(name.into()), ws],
        ),
        _ => (
            Transport::WebRtcDirect,
            vec![
                Protocol::Udp(port),
                Protocol::WebRTCDirect,
                Protocol::Certhash(hash),
            ],
        ),
    };
    protocols.extend(rest);
    if rng.bool() {
        protocols.push(Protocol::P2p(hash.try_into().unwrap()));
    }
    (protocols.into_iter().collect(), transport, port)
}

#[test]
fn it_reads_and_writes_what_the_multiaddr_crate_does() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..2000 {
        let (theirs, transport, port) = random_multiaddr(&mut rng);
        let ours = parse(&theirs.to_string());
        assert_eq!((ours.transport(), ours.port()), (transport, port));
        assert_eq!(ours.to_string().parse::<Multiaddr>().unwrap(), theirs);
        for protocol in &theirs {
            match protocol {
                Protocol::Certhash(hash) => assert_eq!(ours.certhashes(), [hash.digest()]),
                Protocol::P2p(id) => assert_eq!(ours.peer_id().unwrap().to_bytes(), id.to_bytes()),
                _ => {}
            }
        }
        #[cfg(feature = "multiaddr")]
        assert_eq!(Address::try_from(&theirs), Ok(ours));
    }
}

#[cfg(feature = "multiaddr")]
#[test]
fn a_name_in_a_binary_multiaddr_cannot_add_protocols() {
    let smuggled = Multiaddr::from(Protocol::Dns("a/tcp/1".into()));
    let error = Address::try_from(&smuggled).unwrap_err();
    assert_eq!(error.kind(), AddressErrorKind::Malformed);
}

#[test]
fn damaged_text_is_an_error_fit_for_a_log_or_an_address_that_round_trips() {
    let alphabet: Vec<char> = "/:[]%?#@.\\ \r\n\0\u{1b}é\u{202e}019aFuz-"
        .chars()
        .collect();
    let seeds: Vec<_> = rows().map(|row| row[0]).collect();
    let mut rng = Rng::with_seed(2);
    let mut accepted = 0;
    for _ in 0..30_000 {
        let mut text: Vec<char> = rng.choice(&seeds).unwrap().chars().collect();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..=text.len());
            let end = (at + rng.usize(..3)).min(text.len());
            let new = rng.choice(&alphabet).filter(|_| rng.bool());
            text.splice(at..end, new.copied());
        }
        let text = String::from_iter(text);
        match text.parse::<Address>() {
            Ok(address) => {
                accepted += 1;
                assert_eq!(parse(&address.to_string()), address, "{text:?}");
                let url = address.url().unwrap_or_default();
                assert!(
                    url.bytes()
                        .all(|b| b.is_ascii_graphic() && !b"#\\".contains(&b))
                );
            }
            Err(error) => assert!(
                error.message().chars().all(|c| matches!(c, ' '..='~')),
                "{text:?}"
            ),
        }
    }
    assert!(accepted > 1000);
}
