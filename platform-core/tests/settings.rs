//! The policy, the limits, and time's arithmetic.

use std::{net::IpAddr, time::Duration};

use platform_core::{Address, ConnectErrorKind, Host, Instant, Limits, Policy, Transport};

const TRANSPORTS: [Transport; 5] = [
    Transport::Tcp,
    Transport::WebSocket,
    Transport::SecureWebSocket,
    Transport::WebRtcDirect,
    Transport::Tls,
];

const PRIVATE: &str = "0.0.0.0 10.0.0.1 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 \
    127.255.0.1 169.254.0.1 172.16.0.0 172.31.255.255 192.0.0.8 192.168.0.1 198.18.0.0 \
    198.19.255.255 224.0.0.1 255.255.255.255 :: ::1 fc00::1 fdff::1 fe80::1 fec0::1 ff02::1 \
    ::ffff:127.0.0.1 ::10.0.0.1 64:ff9b::192.168.0.1 64:ff9b:1::1 2002:a00:1:: localhost \
    LOCALHOST. app.localhost printer.local 192.88.99.1 2001:2::1 2001:10::1 2001:1ff::1 \
    2001:0:cb00:7101::f5ff:fffe 2001:0:a00:1::34ff:8efe 2001:db8::5efe:10.0.0.1 x.internal \
    x.home.arpa X.Home.Arpa. router.lan localhost.localdomain";

const PUBLIC: &str = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 169.253.0.1 \
    172.15.255.255 172.32.0.0 192.169.0.1 198.20.0.0 223.255.255.255 2001:db8::1 \
    ::ffff:203.0.113.1 64:ff9b::203.0.113.1 2002:cb00:7101:: node.example localhost.example \
    notlocal 2001:200::1 2001:0:cb00:7101::34ff:8efe 2001:db8::200:5efe:203.0.113.1 \
    internal.example a.onion";

fn address(transport: Transport, host: Host) -> Address {
    match transport {
        Transport::Tcp => Address::tcp(host, 1),
        Transport::Tls => Address::tls(host, 1),
        Transport::WebSocket => Address::websocket(host, 1),
        Transport::SecureWebSocket => Address::secure_websocket(host, 1),
        _ => Address::webrtc_direct(host, 1, [0; 32]),
    }
}

#[test]
fn the_policy_has_this_truth_table() {
    let private = PRIVATE.split_whitespace().map(|host| (host, true));
    let hosts = private.chain(PUBLIC.split_whitespace().map(|host| (host, false)));
    for bans in 0..64 {
        let is_banned =
            |transport| bans & 1 << TRANSPORTS.iter().position(|&t| t == transport).unwrap() != 0;
        let refuses_private = bans & 32 != 0;
        let (banned, allowed): (Vec<_>, Vec<_>) =
            TRANSPORTS.into_iter().partition(|&t| is_banned(t));
        let base = match refuses_private {
            true => Policy::default().refuse_private(),
            false => Policy::default(),
        };
        let by_list = base.clone().allow_only(&allowed);
        for policy in [by_list, banned.into_iter().fold(base, Policy::forbid)] {
            for transport in TRANSPORTS {
                assert_eq!(policy.allows(transport), !is_banned(transport));
                for (host, private) in hosts.clone() {
                    let forbidden = is_banned(transport) || (private && refuses_private);
                    let verdict = policy.check(&address(transport, host.parse().unwrap()));
                    assert_eq!(
                        verdict.as_ref().err().map(|error| error.kind()),
                        forbidden.then_some(ConnectErrorKind::Forbidden),
                        "{policy:?}, {transport} to {host}"
                    );
                    if let Ok(ip) = host.parse::<IpAddr>() {
                        assert_eq!(policy.check_resolved(transport, ip), verdict);
                    }
                }
            }
        }
    }
}

#[test]
fn a_private_server_name_is_refused_on_a_public_host() {
    let check = |name| {
        let address = format!("/dns/node.example/tcp/443/tls/sni/{name}/ws");
        Policy::default()
            .refuse_private()
            .check(&address.parse().unwrap())
    };
    assert!(check("localhost").is_err() && check("printer.local").is_err());
    assert_eq!(check("other.example"), Ok(()));
}

#[test]
fn allow_only_lifts_no_earlier_ban() {
    let policy = Policy::default().forbid(Transport::Tcp);
    assert!(!policy.allow_only(&TRANSPORTS).allows(Transport::Tcp));
}

#[test]
fn a_senseless_limit_is_refused_by_name() {
    let limits = Limits::default();
    for bytes in [0, (1 << 30) + 1, usize::MAX] {
        for (result, name) in [
            (limits.with_send_buffer(bytes), "send_buffer"),
            (limits.with_read_buffer(bytes), "read_buffer"),
            (limits.with_websocket_message(bytes), "websocket_message"),
            (limits.with_inbound_queue(bytes), "inbound_queue"),
        ] {
            assert_eq!(result.unwrap_err().option(), name);
        }
    }
    assert!(limits.with_inbound_substreams(65_536).is_err());
    assert!(limits.with_inbound_substreams(0).is_ok());
    assert!(limits.with_connect_timeout(Duration::ZERO).is_err());
    assert!(limits.with_connect_timeout(Duration::MAX).is_ok());
}

#[test]
fn instants_saturate() {
    let second = Instant::from_origin(Duration::from_secs(1));
    assert_eq!((second + Duration::MAX).since_origin(), Duration::MAX);
    assert_eq!((second - Duration::MAX).since_origin(), Duration::ZERO);
    assert_eq!(second - (second + Duration::MAX), Duration::ZERO);
}
