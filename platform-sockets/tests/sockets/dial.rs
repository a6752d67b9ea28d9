//! Look-ups, the race between addresses, the policy, and the deadline.

use std::{io::Read, sync::mpsc, time::Duration};

use platform_core::{
    Address, ConnectErrorKind as Kind, DialOptions, Limits, Policy, Transport, prelude::*,
};
use platform_sockets::SocketPlatform;

use crate::rig::{BLACK_HOLE, Rig, dial, listen, rig, run, serve};

fn attempts(platform: &SocketPlatform<Rig>) -> Vec<String> {
    let attempts = platform.runtime().attempts.lock().unwrap();
    attempts.iter().map(|(ip, _)| ip.to_string()).collect()
}

#[test]
fn families_take_turns_and_dns4_and_dns6_keep_to_theirs() {
    // The rig fails these without touching the network.
    let records = ["2001:db8::1", "2001:db8::2", "2001:db8::3", "203.0.113.1"];
    for (protocol, order) in [
        ("dns", &[0, 3, 1, 2][..]),
        ("dns4", &[3]),
        ("dns6", &[0, 1, 2]),
    ] {
        let platform = rig(&records).build();
        let error = dial(&platform, &format!("/{protocol}/a.test/tcp/1")).unwrap_err();
        assert_eq!(error.kind(), Kind::Unreachable);
        let expected: Vec<_> = order.iter().map(|&index| records[index]).collect();
        assert_eq!(attempts(&platform), expected);
        assert!(expected.iter().all(|ip| error.message().contains(ip)));
    }
}

#[test]
fn a_silent_address_only_delays_the_next() {
    let (_listener, port) = listen();
    let platform = rig(&[BLACK_HOLE, "127.0.0.1"]).build();
    dial(&platform, &format!("/dns/a.test/tcp/{port}")).unwrap();
    let attempts = platform.runtime().attempts.lock().unwrap();
    assert!(attempts[1].1 - attempts[0].1 >= Duration::from_millis(200));
}

#[test]
fn a_name_with_endless_addresses_gets_a_bounded_number_of_attempts() {
    let platform = rig(&["203.0.113.1"; 1000]).build();
    dial(&platform, "/dns/a.test/tcp/1").unwrap_err();
    assert_eq!(attempts(&platform).len(), 16);
}

#[test]
fn a_failed_look_up_names_the_host_and_the_cause() {
    let platform = rig(&["127.0.0.1"]).build();
    for (address, words) in [
        ("/dns/missing.test/tcp/1", "missing.test: no such name"),
        ("/dns6/a.test/tcp/1", "a.test has no IPv6 address"),
    ] {
        let error = dial(&platform, address).unwrap_err();
        assert_eq!((error.kind(), error.message()), (Kind::Lookup, words));
    }
}

#[test]
fn the_policy_applies_to_what_a_name_resolves_to() {
    let wary = |records| {
        rig(records)
            .policy(Policy::default().refuse_private())
            .build()
    };
    let platform = wary(&["127.0.0.1", "::ffff:10.0.0.1"]);
    for address in ["/dns/a.test/tcp/1", "wss://a.test", "/ip4/127.0.0.1/tcp/1"] {
        assert_eq!(
            dial(&platform, address).unwrap_err().kind(),
            Kind::Forbidden
        );
    }
    assert!(attempts(&platform).is_empty());

    let platform = wary(&["127.0.0.1", "203.0.113.1"]);
    dial(&platform, "/dns/a.test/tcp/1").unwrap_err();
    assert_eq!(attempts(&platform), ["203.0.113.1"]);
}

#[test]
fn a_banned_transport_is_not_supported() {
    let platform = rig(&[])
        .policy(Policy::default().forbid(Transport::Tcp))
        .build();
    let supports = |text: &str| platform.supports(text.parse::<Address>().unwrap().kind());
    assert!(!supports("/dns/a.test/tcp/1") && supports("ws://a.test"));
    let error = dial(&platform, "/dns/a.test/tcp/1").unwrap_err();
    assert_eq!(
        error.to_string(),
        "forbidden address: the policy forbids tcp"
    );
}

#[test]
fn a_time_out_names_the_step_that_stalled() {
    let (_silent, port) = listen();
    let limits = Limits::default().with_connect_timeout(Duration::from_millis(500));
    let builder = rig(&[]).add_roots_pem(platform_peer::Peer::start().unwrap().ca_pem());
    let builder = builder.unwrap().without_system_roots();
    let platform = builder.limits(limits.unwrap()).build();
    let dials = [
        ("/dns/slow.test/tcp/1".to_owned(), "the look-up"),
        (format!("/ip4/{BLACK_HOLE}/tcp/1"), "the TCP connect"),
        (format!("wss://127.0.0.1:{port}"), "the TLS handshake"),
        (format!("ws://127.0.0.1:{port}"), "the WebSocket handshake"),
    ];
    for (address, step) in dials {
        let error = dial(&platform, &address).unwrap_err();
        assert_eq!(error.kind(), Kind::TimedOut, "{error}");
        assert!(error.message().starts_with(step), "{error}");
    }
}

#[test]
fn dropping_a_dial_closes_its_socket() {
    let (accepted, wait) = futures::channel::oneshot::channel();
    let (port, server) = serve(|mut socket| {
        accepted.send(()).unwrap();
        socket
            .set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        socket.read_to_end(&mut Vec::new())
    });
    let address = format!("ws://127.0.0.1:{port}").parse().unwrap();
    let connecting = rig(&[])
        .build()
        .connect_stream(&address, DialOptions::default());
    drop(run(futures::future::select(connecting, wait)));
    server.join().unwrap().expect("the socket stayed open");
}

#[test]
fn a_spawner_gets_the_tasks_and_their_names() {
    let (sender, tasks) = mpsc::channel();
    let spawner = move |name: &str, task| sender.send((name.to_owned(), task)).unwrap();
    let (done, result) = mpsc::channel();
    let platform = rig(&[]).spawner(spawner).build();
    platform.spawn("sync", async move { done.send(7).unwrap() });
    let (name, task) = tasks.try_recv().unwrap();
    run(task);
    assert_eq!((name.as_str(), result.try_recv()), ("sync", Ok(7)));
}

#[test]
fn a_name_of_tor_or_i2p_reaches_no_resolver() {
    let platform = rig(&["127.0.0.1"]).build();
    let onion3 = format!("/onion3/{}:1", "a".repeat(56));
    for address in [
        "tcp://a.onion:1",
        "tls://b.a.ONION.:1",
        "wss://a.onion",
        &onion3,
        "tcp://example.b32.i2p:0",
        "ws://a.I2P.",
        "tls://a.i2p.alt.:1",
    ] {
        let error = dial(&platform, address).unwrap_err();
        assert_eq!(error.kind(), Kind::Unsupported);
        assert!(error.message().contains("set a proxy"), "{error}");
    }
    assert!(platform.runtime().look_ups.lock().unwrap().is_empty());
}

#[test]
fn a_stream_knows_which_of_a_names_addresses_it_reached() {
    let (listener, port) = listen();
    let platform = rig(&["203.0.113.1", "127.0.0.1"]).build();
    let stream = dial(&platform, &format!("tcp://a.test:{port}")).unwrap();
    assert_eq!(stream.details().peer_address, listener.local_addr().ok());
}
