use std::net::Ipv6Addr;

use adapter_smoldot::StreamError;
use platform_core::{ConnectError, ConnectErrorKind, Framing, Limits};
use smoldot_light::platform::{
    Address, ConnectionType, DnsFamily, MultiStreamAddress, PlatformRef,
};

use crate::{Task, WEBRTC, at_once, platform, script::FINGERPRINTS};

fn refusal() -> ConnectError {
    ConnectError::new(ConnectErrorKind::Refused, "nobody listens")
}

#[test]
fn there_is_no_credit_until_the_dial_ends() {
    let mut task = Task::dialling();
    let mut credits = Vec::new();
    task.run(|io| credits.push(io.write_bytes_queueable))
        .unwrap();
    task.script.change(|world| world.answer = Some(Ok(())));
    task.run(|io| credits.push(io.write_bytes_queueable))
        .unwrap();
    credits.dedup();
    assert_eq!(credits, [Some(0), Some(crate::CAPACITY)]);
}

#[test]
fn a_failed_dial_shows_through_the_stream() {
    let mut task = Task::dialling();
    task.run(|_| {}).unwrap();
    task.script
        .change(|world| world.answer = Some(Err(refusal())));
    assert_eq!(task.run(|_| {}), Err(refusal().into()));
}

#[test]
fn a_name_that_would_alter_a_url_is_never_dialled() {
    let (script, platform) = platform();
    let address = Address::WebSocketDns {
        hostname: "localhost/x?\r\n",
        port: 1,
        secure: false,
    };
    let stream = at_once(platform.connect_stream(address));
    let mut task = Task::new(script, platform, stream);
    let Err(StreamError::Connect(error)) = task.run(|_| {}) else {
        panic!("no error");
    };
    assert_eq!(error.kind(), ConnectErrorKind::Malformed);
    assert!(task.script.world().dialled.is_empty());
}

#[test]
fn addresses_keep_their_meaning() {
    let (script, platform) = platform();
    let (ip, hostname, port) = (Ipv6Addr::LOCALHOST.into(), "localhost", 7);
    for address in [
        Address::TcpIp { ip, port },
        Address::TcpDns { hostname, port },
        Address::TcpDns {
            hostname: "127.0.0.1",
            port,
        },
        Address::WebSocketIp { ip, port },
        Address::WebSocketDns {
            hostname,
            port,
            secure: false,
        },
        Address::WebSocketDns {
            hostname,
            port,
            secure: true,
        },
    ] {
        drop(platform.connect_stream(address));
    }
    drop(platform.connect_multistream(MultiStreamAddress::WebRtcDns {
        hostname,
        family: DnsFamily::Ipv6,
        port,
        remote_certificate_sha256: &[0; 32],
    }));
    let world = script.world();
    let dialled: Vec<_> = world
        .dialled
        .iter()
        .map(|dial| dial.0.to_string())
        .collect();
    let webrtc = format!(
        "/dns6/localhost/udp/7/webrtc-direct/certhash/uEi{}",
        "A".repeat(44)
    );
    let expected = [
        "/ip6/::1/tcp/7",
        "/dns/localhost/tcp/7",
        "/ip4/127.0.0.1/tcp/7",
        "/ip6/::1/tcp/7/ws",
        "/dns/localhost/tcp/7/ws",
        "/dns/localhost/tcp/7/wss",
        &webrtc,
    ];
    assert_eq!(dialled, expected);
}

#[test]
fn support_is_the_platforms() {
    let (script, platform) = platform();
    script.world().is_https_page = true;
    let websocket = |secure, remote_is_localhost| ConnectionType::WebSocketDns {
        secure,
        remote_is_localhost,
    };
    for (connection_type, supported) in [
        (ConnectionType::TcpDns, false),
        (websocket(false, false), false),
        (websocket(false, true), true),
        (websocket(true, false), true),
        (ConnectionType::WebRtcIpv4, true),
        (ConnectionType::WebRtcDns, true),
    ] {
        assert_eq!(
            platform.supports_connection_type(connection_type),
            supported
        );
    }
}

#[test]
fn webrtc_is_unframed_and_has_room_for_a_header() {
    let (script, platform) = platform();
    script.world().limits = Limits::default().with_send_buffer(1).unwrap();
    let dial = at_once(platform.connect_multistream(WEBRTC));
    assert_eq!(dial.local_tls_certificate_sha256, FINGERPRINTS.local);
    let (_, options) = script.world().dialled.remove(0);
    assert_eq!(options.framing, Framing::Unframed);
    assert_eq!(options.limits.unwrap().send_buffer(), 1024);
}

#[test]
fn a_failed_dial_or_open_is_a_dead_connection() {
    for dial_fails in [true, false] {
        let (script, platform) = platform();
        script.world().answer = dial_fails.then(|| Err(refusal()));
        script.world().refuses_opens = !dial_fails;
        let mut connection = at_once(platform.connect_multistream(WEBRTC)).connection;
        platform.open_out_substream(&mut connection);
        assert!(at_once(platform.next_substream(&mut connection)).is_none());
    }
}
