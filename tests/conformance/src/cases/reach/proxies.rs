//! Proxies (rule 28). The proxy is a TCP listener of the peer's, with a script.

use std::time::Duration;

use platform_core::{
    ConnectError, ConnectErrorKind as Kind, DialOptions, Limits, Need, Proxy,
    ProxyProtocol::{self, Http, Socks5},
    Stream, StreamExt,
};
use platform_peer::{End, Host, Listen, Listener, Step, Until, Welcome};

use super::{failure, has_no_stream};
use crate::{
    Transport,
    check::{Check, Stop, Succeed, ensure, equal},
    lab::{Lab, QUIET, parse},
};

const PASSWORD: &str = "sesame";

/// A listener that gives each reply once the dialler has said something more.
fn replying(replies: &[&[u8]]) -> Listen {
    // The least that SOCKS5 has sent by then: a greeting, credentials and a request.
    let steps = replies.iter().zip([1, 5, 20]);
    Listen::new(Transport::Tcp).script(
        steps.flat_map(|(reply, heard)| [Step::AwaitReceived(heard), Step::Say(reply.to_vec())]),
    )
}

fn socks(outcome: u8) -> Listen {
    replying(&[&[5, 2], &[1, 0], &[5, outcome, 0, 1, 0, 0, 0, 0, 0, 0]])
}

fn http(status: u16) -> Listen {
    replying(&[format!("HTTP/1.1 {status} Words\r\n\r\n").as_bytes()])
}

async fn through(
    lab: &Lab<'_>,
    protocol: ProxyProtocol,
    listen: Listen,
) -> Check<(Listener, DialOptions)> {
    let (listener, address) = lab.listen(listen).await?;
    let proxy = Proxy::new(protocol, address.host().clone(), address.port());
    let proxy = proxy.with_credentials("wallet", PASSWORD);
    let proxy = proxy.map_err(|error| Stop::Setup(error.to_string()))?;
    Ok((listener, DialOptions::default().with_proxy(proxy)))
}

/// Dials `localhost` through a proxy whose tunnel begins with all that the dialler had told it.
async fn is_told(
    lab: &Lab<'_>,
    protocol: ProxyProtocol,
    mut listen: Listen,
    parts: &[&[u8]],
) -> Check {
    const LAST: &[u8] = b"the caller's own";
    listen.script.push(Step::Echo);
    let (_proxy, request) = through(lab, protocol, listen).await?;
    let address = parse("/dns/localhost/tcp/9")?;
    let dialled = lab.dial_needing(Need::Proxy, &address, request).await?;
    let mut stream = dialled.succeeds("the dial")?;
    let reached = stream.details().peer_address;
    equal("the peer's address, which a proxy hides,", reached, None)?;
    stream.send(LAST).succeeds("a send")?;
    let mut echo = Vec::new();
    while !echo.ends_with(LAST) {
        let more = lab.expect("the echo", stream.fill(echo.len() + 1)).await;
        echo = more.succeeds("a read")?.unwrap_or(LAST).to_vec();
    }
    // An echo with no start has lost the bytes that came right behind the proxy's reply.
    let has = |part: &&[u8]| echo.windows(part.len()).any(|window| window == *part);
    let holds = echo.starts_with(parts[0]) && parts.iter().all(has);
    ensure(
        holds,
        "the proxy to be told the name and the credentials",
        echo.escape_ascii().to_string(),
    )
}

pub(crate) async fn an_http_proxy_gets_the_name_and_the_credentials(lab: &Lab<'_>) -> Check {
    let parts: [&[u8]; _] = [
        b"CONNECT localhost:9 HTTP/1.",
        b": Basic d2FsbGV0OnNlc2FtZQ==\r\n",
    ];
    is_told(lab, Http, http(200), &parts).await
}

pub(crate) async fn a_socks_proxy_gets_the_name_and_the_credentials(lab: &Lab<'_>) -> Check {
    let parts: [&[u8]; _] = [
        b"\x05",
        b"\x01\x06wallet\x06sesame",
        b"\x05\x01\0\x03\x09localhost\0\x09",
    ];
    is_told(lab, Socks5, socks(0), &parts).await
}

/// Many proxies take a FIN for the end of both directions, and would drop the reply.
pub(crate) async fn a_fin_to_a_proxy_waits_for_the_close(lab: &Lab<'_>) -> Check {
    const REPLY: &[u8] = b"the reply";
    let (proxy, options) = through(lab, Http, http(200)).await?;
    let address = parse("/dns/localhost/tcp/9")?;
    let dialled = lab.dial_needing(Need::Proxy, &address, options).await?;
    let mut stream = dialled.succeeds("the dial")?;
    equal("`signals_half_close`", stream.signals_half_close(), false)?;
    stream.close_send();
    lab.expect("the flush", stream.flush())
        .await
        .succeeds("the flush")?;
    lab.pause(QUIET).await?;

    let tunnel = proxy.stream(0);
    let steps = [Step::Say(REPLY.into()), Step::AwaitEnd, Step::Finish];
    let seen = lab.ask("the proxy to reply", tunnel.run(steps)).await?;
    equal(
        "the end that the proxy saw before the close",
        seen.end,
        None,
    )?;
    let reply = lab.expect("the reply", stream.fill(REPLY.len())).await;
    equal("the reply", reply.succeeds("a read")?, Some(REPLY))?;
    lab.expect("the close", stream.close())
        .await
        .succeeds("the close")?;
    let seen = lab.observe(&tunnel, Until::Ended).await?;
    equal("the end that the proxy saw", seen.end, Some(End::Fin))
}

/// The error of a dial through this proxy, to a peer that a direct dial would reach.
async fn fails(
    lab: &Lab<'_>,
    protocol: ProxyProtocol,
    listen: Listen,
    options: DialOptions,
) -> Check<ConnectError> {
    let (_proxy, mut request) = through(lab, protocol, listen).await?;
    let (peer, address) = lab
        .listen(Listen::new(lab.transport()).host(Host::Name))
        .await?;
    request.limits = options.limits;
    let error = failure(lab.dial_needing(Need::Proxy, &address, request).await?)?;
    has_no_stream(lab, &peer).await?;
    let is_hidden = !format!("{error} {error:?}").contains(PASSWORD);
    ensure(is_hidden, "the password to be hidden", &error)?;
    Ok(error)
}

pub(crate) async fn a_failed_proxy_has_no_fall_back(lab: &Lab<'_>) -> Check {
    let tcp = || Listen::new(Transport::Tcp);
    for (protocol, listen) in [
        (Socks5, tcp().welcome(Welcome::Refuse)),
        (Socks5, replying(&[&[5, 2], &[1, 1]])),
        (Socks5, http(200)),
        (Http, http(407)),
        (Http, replying(&[b"SSH-2.0-sesame\r\n"])),
        (Http, tcp().script([Step::Finish])),
    ] {
        let error = fails(lab, protocol, listen, DialOptions::default()).await?;
        ensure(error.kind() == Kind::Proxy, "the proxy to be blamed", error)?;
    }
    Ok(())
}

pub(crate) async fn the_peers_failure_is_not_the_proxys(lab: &Lab<'_>) -> Check {
    for (protocol, listen, kind) in [
        (Socks5, socks(5), Kind::Refused),
        (Socks5, socks(4), Kind::Unreachable),
        (Http, http(502), Kind::Unreachable),
        (Http, http(504), Kind::TimedOut),
    ] {
        let error = fails(lab, protocol, listen, DialOptions::default()).await?;
        equal("the dial's error", error.kind(), kind)?;
    }
    Ok(())
}

pub(crate) async fn a_stalled_proxy_fails_the_dial(lab: &Lab<'_>) -> Check {
    let limits = Limits::default().with_connect_timeout(Duration::from_millis(200))?;
    for protocol in [Socks5, Http] {
        let options = DialOptions::default().with_limits(limits);
        let error = fails(lab, protocol, replying(&[]), options).await?;
        // A silent HTTP proxy may be waiting for the peer.
        let is_fair = matches!(error.kind(), Kind::Proxy | Kind::TimedOut);
        ensure(is_fair, "a time-out, or the proxy to be blamed", error)?;
    }
    Ok(())
}
