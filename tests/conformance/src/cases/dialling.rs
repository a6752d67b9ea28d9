//! Addresses, honest capabilities, and each way for a dial to fail (rule 19).

use std::{pin::pin, time::Duration};

use futures::future::{Either, select};
use platform_core::{ConnectError, ConnectErrorKind, DialOptions, Limits};
use platform_peer::{Host, Listen, Until, Welcome};

use crate::{
    Capability, Transport,
    check::{Check, Stop, Succeed, ensure, equal},
    lab::{Lab, parse},
};

fn fails_as<T>(dialled: Result<T, ConnectError>, kinds: &[ConnectErrorKind]) -> Check {
    let expected = format!("the dial to fail as one of {kinds:?}");
    match dialled {
        Ok(_) => Err(Stop::broken(expected, "it succeed")),
        Err(error) => ensure(kinds.contains(&error.kind()), &expected, error),
    }
}

/// An address on each transport, with a port that is reserved and takes no connection.
fn addresses(port: u16) -> [(Transport, String); 6] {
    let certhash = format!("uEi{}", "A".repeat(44));
    let webrtc = format!("udp/{port}/webrtc-direct/certhash/{certhash}");
    [
        (Transport::Tcp, format!("tcp/{port}")),
        (Transport::Tls, format!("tcp/{port}/tls")),
        (Transport::Ws, format!("tcp/{port}/ws")),
        (Transport::Wss, format!("tcp/{port}/tls/ws")),
        (Transport::WebRtc, webrtc),
        (
            Transport::WebTransport,
            format!("udp/{port}/quic-v1/webtransport/certhash/{certhash}"),
        ),
    ]
    .map(|(transport, rest)| (transport, format!("{}/{rest}", Host::Ip4.multiaddr())))
}

pub(crate) async fn supports_agrees_with_the_dials(lab: &Lab<'_>) -> Check {
    let refusing = Listen::new(Transport::Tcp).welcome(Welcome::Refuse);
    let (reserved, _) = lab.listen(refusing).await?;
    let refusals = [ConnectErrorKind::Unsupported, ConnectErrorKind::Forbidden];
    for (transport, text) in addresses(reserved.port()) {
        let (address, options) = (parse(&text)?, DialOptions::default);
        let supported = lab.platform.supports(address.kind());
        let declared = lab.backend.transports.contains(&transport);
        equal(&format!("`supports` for {text}"), supported, declared)?;
        // The transport's own cases dial what is supported, with the right method.
        let multistream = address.transport().is_multistream();
        if !supported || multistream {
            let dial = lab.platform.connect_stream(&address, options());
            fails_as(lab.expect("the dial to end", dial).await, &refusals)?;
        }
        if !supported || !multistream {
            let dial = lab.platform.connect_multistream(&address, options());
            fails_as(lab.expect("the dial to end", dial).await, &refusals)?;
        }
    }
    Ok(())
}

async fn reaches(lab: &Lab<'_>, host: Host, capability: Capability) -> Check {
    lab.require(capability)?;
    let (listener, address) = lab.listen(Listen::new(lab.transport()).host(host)).await?;
    equal("`supports`", lab.platform.supports(address.kind()), true)?;
    let mut pair = lab.dial(&listener, &address, Limits::default()).await?;
    pair.round_trip().await
}

pub(crate) async fn an_ipv6_address_is_dialled(lab: &Lab<'_>) -> Check {
    reaches(lab, Host::Ip6, Capability::Ipv6).await
}

pub(crate) async fn a_name_is_dialled(lab: &Lab<'_>) -> Check {
    reaches(lab, Host::Name, Capability::Names).await
}

pub(crate) async fn a_dial_has_the_platforms_limits(lab: &Lab<'_>) -> Check {
    let (_listener, address) = lab.listen(Listen::new(lab.transport())).await?;
    let dial = lab.platform.connect_stream(&address, Default::default());
    let stream = lab.expect("the dial to end", dial).await;
    let (stream, limits) = (stream.succeeds("the dial")?, lab.platform.limits());
    let seen = (stream.status().read_capacity, stream.status().send_capacity);
    let expected = (limits.read_buffer(), limits.send_buffer());
    equal("the capacities", seen, expected)
}

pub(crate) async fn the_request_has_the_host_and_path_dialled(lab: &Lab<'_>) -> Check {
    const TARGET: &str = "/rpc/a%20b?key=c&d";
    let (host, name) = if lab.has(Capability::Names) {
        (Host::Name, "localhost")
    } else {
        (Host::Ip4, "127.0.0.1")
    };
    let (listener, _) = lab.listen(Listen::new(lab.transport()).host(host)).await?;
    let authority = format!("{name}:{}", listener.port());
    let address = parse(&format!("{}://{authority}{TARGET}", lab.transport().name()))?;
    let pair = lab.dial(&listener, &address, Limits::default()).await?;
    let seen = lab.observe(&pair.peer, Until::Accepted).await?;
    equal("the target", seen.target.as_deref(), Some(TARGET))?;
    equal("the Host header", seen.host, Some(authority))
}

async fn is_turned_away(lab: &Lab<'_>, welcome: Welcome, kind: ConnectErrorKind) -> Check {
    let listen = Listen::new(lab.transport()).welcome(welcome);
    let (_listener, address) = lab.listen(listen).await?;
    let dial = lab
        .platform
        .connect_stream(&address, lab.options(Limits::default())?);
    let dialled = lab.expect("the dial to fail", dial).await;
    if lab.has(Capability::TellsCauses) {
        fails_as(dialled, &[kind])
    } else {
        fails_as(dialled, &[kind, ConnectErrorKind::Unreachable])
    }
}

pub(crate) async fn a_closed_port_is_refused(lab: &Lab<'_>) -> Check {
    is_turned_away(lab, Welcome::Refuse, ConnectErrorKind::Refused).await
}

pub(crate) async fn a_plain_http_reply_fails_the_handshake(lab: &Lab<'_>) -> Check {
    is_turned_away(lab, Welcome::NotWebSocket, ConnectErrorKind::Handshake).await
}

pub(crate) async fn an_untrusted_certificate_fails(lab: &Lab<'_>) -> Check {
    is_turned_away(lab, Welcome::UntrustedCertificate, ConnectErrorKind::Tls).await
}

pub(crate) async fn an_expired_certificate_fails(lab: &Lab<'_>) -> Check {
    is_turned_away(lab, Welcome::ExpiredCertificate, ConnectErrorKind::Tls).await
}

pub(crate) async fn a_certificate_for_another_name_fails(lab: &Lab<'_>) -> Check {
    is_turned_away(lab, Welcome::MisnamedCertificate, ConnectErrorKind::Tls).await
}

pub(crate) async fn a_silent_peer_times_out(lab: &Lab<'_>) -> Check {
    const LIMIT: Duration = Duration::from_millis(200);
    let listen = Listen::new(lab.transport()).welcome(Welcome::Silent);
    let (_listener, address) = lab.listen(listen).await?;
    let limits = Limits::default().with_connect_timeout(LIMIT)?;
    let options = DialOptions::default().with_limits(limits);
    let start = lab.platform.now();
    let dial = lab.platform.connect_stream(&address, options);
    // Far above the limit, and well below the default that it replaces.
    let what = "the dial to time out after 200 ms";
    let dialled = lab.expect(what, lab.within(50, dial)).await?;
    let dialled = dialled.ok_or_else(|| Stop::broken(what, "it still pending after 5 s"))?;
    fails_as(dialled, &[ConnectErrorKind::TimedOut])?;
    let elapsed = lab.platform.now() - start;
    // A host's own timer may run on a coarser clock.
    ensure(elapsed >= LIMIT / 2, "a time-out after 200 ms", elapsed)
}

pub(crate) async fn a_dropped_dial_frees_its_socket(lab: &Lab<'_>) -> Check {
    let listen = Listen::new(lab.transport()).welcome(Welcome::Silent);
    let (listener, address) = lab.listen(listen).await?;
    let peer = listener.stream(0);
    let dial = lab
        .platform
        .connect_stream(&address, lab.options(Limits::default())?);
    let begun = pin!(lab.ask("the handshake to begin", peer.wait(Until::Received(1))));
    match select(dial, begun).await {
        Either::Left((dialled, _)) => {
            let seen = format!("{:?}", dialled.map(drop));
            return Err(Stop::broken("the dial to wait for the handshake", seen));
        }
        Either::Right((seen, dial)) => drop((seen?, dial)),
    }
    let closed = lab.ask("the socket to close", peer.wait(Until::Ended));
    closed.await.map(drop)
}
