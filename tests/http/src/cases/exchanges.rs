//! A request and the head of its reply.

use std::{collections::BTreeSet, pin::pin, time::Duration};

use anyhow::{Result, bail, ensure};
use futures::future::{Either, join, select, try_join_all};
use platform_core::{ConnectErrorKind, DialOptions, Network};
use platform_http::{
    ErrorKind,
    http::{Request, StatusCode},
};

use crate::{
    Route,
    lab::{Lab, SECRET, fails},
};

pub(super) async fn a_request_arrives_as_it_was_made(lab: &Lab<'_>) -> Result<()> {
    let url = lab.url("x/../echo?a=b c#fragment");
    let echo = lab.client.post(&url, "application/json", "{}").await?;
    let echo = str::from_utf8(&echo)?;
    let parts = [
        "/echo?a=b%20c\n",
        "content-type: application/json\n",
        "\n\n{}",
    ];
    let is_right = echo.starts_with("POST ") && parts.iter().all(|part| echo.contains(part));
    ensure!(is_right, "{echo}");

    let request = Request::put(lab.url("echo")).header("x-key", " a, b\t");
    let echo = lab.echo(request, "").await?;
    let parts = ["PUT ", "x-key: a, b\n"];
    ensure!(parts.iter().all(|part| echo.contains(part)), "{echo}");

    let with_password = lab.url("echo").replace("://", "://me:p%40ss@");
    let echo = lab.echo(Request::get(with_password), "").await?;
    ensure!(
        echo.contains("authorization: Basic bWU6cEBzcw==\n"),
        "{echo}"
    );
    Ok(())
}

pub(super) async fn a_status_is_told(lab: &Lab<'_>) -> Result<()> {
    let outcome = lab.client.get(&lab.url("status/429")).await;
    let error = fails(outcome, ErrorKind::Status, "429")?;
    ensure!(error.status() == Some(StatusCode::TOO_MANY_REQUESTS));
    ensure!(error.to_string().starts_with(lab.origin), "{error}");

    for (method, status, expected) in [("GET", 503, "why"), ("GET", 204, ""), ("HEAD", 200, "")] {
        let request = Request::builder().method(method);
        let request = request.uri(lab.url(&format!("status/{status}")));
        let reply = lab.client.send(request.body(String::new())?).await?;
        ensure!(reply.status() == status && reply.headers()["retry-after"] == "7");
        ensure!(reply.into_body().bytes().await? == expected);
    }
    Ok(())
}

/// Every reply of the peer's sets a cookie.
pub(super) async fn no_cookie_or_referrer_is_sent(lab: &Lab<'_>) -> Result<()> {
    for route in ["echo", "redirect/302?../echo"] {
        let echo = lab.echo(Request::get(lab.url(route)), "").await?;
        ensure!(
            !echo.contains("cookie") && !echo.contains("referer"),
            "{echo}"
        );
    }
    Ok(())
}

pub(super) async fn a_header_is_sent_or_refused(lab: &Lab<'_>) -> Result<()> {
    let with = |name| lab.echo(Request::get(lab.url("echo")).header(name, SECRET), "");
    for name in ["host", "connection", "transfer-encoding", "content-length"] {
        fails(with(name).await, ErrorKind::Invalid, name)?;
    }
    for name in ["cookie", "origin", "referer", "user-agent", "sec-key"] {
        if lab.is_fetch() {
            fails(with(name).await, ErrorKind::Unsupported, name)?;
        } else {
            let echo = with(name).await?;
            ensure!(echo.contains(&format!("{name}: {SECRET}\n")), "{echo}");
        }
    }
    let get_with_body = lab.echo(Request::get(lab.url("echo")), "body").await;
    if lab.is_fetch() {
        fails(get_with_body, ErrorKind::Unsupported, "body")?;
        ensure!(lab.seen().await?.requests == 0);
    } else {
        ensure!(get_with_body?.ends_with("\n\nbody"));
    }
    Ok(())
}

pub(super) async fn connections_are_kept_and_shared(lab: &Lab<'_>) -> Result<()> {
    let url = lab.url("connection");
    let burst = try_join_all([(); 4].map(|()| lab.client.get(&url))).await?;
    let burst = BTreeSet::from_iter(burst);
    let mut later = BTreeSet::new();
    for _ in 0..20 {
        later.insert(lab.client.get(&url).await?);
    }
    // `fetch` has a pool of its own, which earlier cases have filled.
    if lab.is_fetch() {
        ensure!(later.len() < 20, "{later:?}");
        return Ok(());
    }
    ensure!(
        later.len() == 1 && later.is_subset(&burst),
        "{burst:?}, then {later:?}"
    );
    let is_http2 = lab.host.route == Route::Native && lab.origin == lab.host.sites.http2;
    let version = if is_http2 { "HTTP/2.0" } else { "HTTP/1.1" };
    ensure!(
        burst
            .iter()
            .all(|told| told.starts_with(version.as_bytes())),
        "{burst:?}"
    );
    ensure!(!is_http2 || burst.len() == 1, "{burst:?}");
    Ok(())
}

pub(super) async fn a_pin_or_a_proxy_gets_no_earlier_connection(lab: &Lab<'_>) -> Result<()> {
    let (url, sites) = (lab.url("echo"), &lab.host.sites);
    let pinned = |pin| DialOptions::default().with_pin(pin);
    let mut client = lab.client.clone();
    client.get(&url).await?;
    if lab.is_fetch() || lab.origin == sites.plain {
        let outcome = client
            .clone()
            .with_options(pinned(sites.pin))
            .get(&url)
            .await;
        fails(outcome, ErrorKind::Unsupported, "pin")?;
    } else {
        client = client.with_options(pinned(sites.pin));
        client.get(&url).await?;
        let outcome = client.clone().with_options(pinned([0; 32])).get(&url).await;
        let error = fails(outcome, ErrorKind::Connect, "")?;
        let cause = error.connect_error().map(|cause| cause.kind());
        ensure!(cause == Some(ConnectErrorKind::Tls), "{error}");
    }

    // The peer is no proxy, so a request that succeeds has gone round it.
    let before = lab.seen().await?.requests;
    let proxy = sites.other.replace("://", &format!("://me:{SECRET}@"));
    let client = client.with_options(DialOptions::default().with_proxy(proxy.parse()?));
    match client.get(&url).await {
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            fails(Err::<(), _>(error), ErrorKind::Unsupported, "proxy")?
        }
        outcome => fails(outcome, ErrorKind::Connect, "proxy")?,
    };
    ensure!(lab.seen().await?.requests == before);
    Ok(())
}

pub(super) async fn the_policy_applies(lab: &Lab<'_>) -> Result<()> {
    let client = lab.client_without_tls()?;
    let outcome = client.get(&lab.url("echo")).await;
    if lab.origin == lab.host.sites.plain {
        return Ok(outcome.map(drop)?);
    }
    fails(outcome, ErrorKind::Forbidden, "tls")?;
    ensure!(lab.seen().await?.requests == 0);
    Ok(())
}

pub(super) async fn a_silent_server_is_given_up(lab: &Lab<'_>) -> Result<()> {
    let client = lab.client.clone();
    let client = client.with_stall_timeout(Duration::from_millis(100));
    let outcome = client.get(&lab.url("silent")).await;
    fails(outcome, ErrorKind::Stalled, "100ms").map(drop)
}

pub(super) async fn dropping_the_future_cancels_the_request(lab: &Lab<'_>) -> Result<()> {
    let url = lab.url("silent");
    let arrival = pin!(lab.wait_for("the request", |seen| seen.requests == 1));
    match select(Box::pin(lab.client.get(&url)), arrival).await {
        Either::Left((outcome, _)) => bail!("a silent server gave {outcome:?}"),
        Either::Right((arrived, request)) => arrived.map(|()| drop(request))?,
    }
    lab.wait_for("the cancellation", |seen| seen.ended == 1)
        .await
}

pub(super) async fn a_network_change_ends_a_request(lab: &Lab<'_>) -> Result<()> {
    let url = lab.url("silent");
    let change = async {
        let arrival = lab.wait_for("the request", |seen| seen.requests == 1).await;
        lab.host.platform.network_changed();
        arrival
    };
    let (outcome, arrival) = join(lab.client.get(&url), change).await;
    arrival?;
    fails(outcome, ErrorKind::NoReply, "network")?;
    // The connections that were idle have gone too.
    lab.client
        .post(&lab.url_at(&lab.host.sites.other, "echo"), "text/plain", "")
        .await?;
    Ok(())
}

/// On a connection that has been used, where a client is tempted to think that it had gone stale.
///
/// Chromium's `HttpNetworkTransaction::ShouldResendRequest` and Firefox's `nsHttpTransaction::Close` do
/// think so, whatever the method. `keepalive` and a `Blob` change nothing. A streamed body is not sent again
/// by Chromium, but fails on HTTP/1.1, and Firefox sends it as the text "[object ReadableStream]".
pub(super) async fn a_post_is_never_sent_twice(lab: &Lab<'_>) -> Result<()> {
    for body in ["pay", ""] {
        let echo = lab.echo(Request::post(lab.url("echo")), body).await?;
        ensure!(!echo.contains("transfer-encoding"), "{echo}");
        let before = lab.seen().await?.requests;
        let outcome = lab
            .client
            .post(&lab.url("hang-up"), "text/plain", body)
            .await;
        fails(outcome, ErrorKind::NoReply, "")?;
        let posts = lab.seen().await?.requests - before;
        ensure!(posts == 1, "the POST was sent {posts} times");
    }
    Ok(())
}

/// Only a browser enforces CORS.
pub(super) async fn a_refusal_under_cors_is_named(lab: &Lab<'_>) -> Result<()> {
    let has_origin = lab.echo(Request::get(lab.url("echo")), "").await?;
    let outcome = lab.client.get(&lab.url("no-cors")).await;
    if has_origin.contains("\norigin: ") {
        return fails(outcome, ErrorKind::NoReply, "CORS").map(drop);
    }
    Ok(outcome.map(drop)?)
}
