//! Redirects.

use anyhow::{Result, ensure};
use platform_http::{Bytes, Error, ErrorKind, http::Request};

use crate::lab::{Lab, SECRET, fails};

/// An origin that is not the one under test, and that is as secure.
fn elsewhere<'a>(lab: &Lab<'a>) -> &'a str {
    let sites = &lab.host.sites;
    if lab.origin == sites.secure {
        &sites.http2
    } else {
        &sites.secure
    }
}

/// A browser does not tell why it gave up.
fn gives_up(lab: &Lab<'_>, outcome: Result<Bytes, Error>) -> Result<()> {
    let is_hidden = outcome
        .as_ref()
        .is_err_and(|error| error.kind() == ErrorKind::NoReply);
    if lab.hides_hops() && is_hidden {
        return fails(outcome, ErrorKind::NoReply, "`fetch` failed").map(drop);
    }
    fails(outcome, ErrorKind::Redirect, "10").map(drop)
}

pub(super) async fn ten_redirects_are_followed(lab: &Lab<'_>) -> Result<()> {
    ensure!(lab.client.get(&lab.url("chain/10")).await? == "the end");
    Ok(())
}

/// The limit is the host's own in a browser: 20, in the Fetch Standard's "HTTP-redirect fetch" and in
/// Chromium's `URLRequest::kMaxRedirects`. `Response.redirected` gives no count.
pub(super) async fn an_eleventh_redirect_is_an_error(lab: &Lab<'_>) -> Result<()> {
    gives_up(lab, lab.client.get(&lab.url("chain/11")).await)
}

pub(super) async fn an_endless_redirect_is_an_error(lab: &Lab<'_>) -> Result<()> {
    gives_up(lab, lab.client.get(&lab.url("chain/1000")).await)
}

pub(super) async fn a_redirect_keeps_or_drops_the_body(lab: &Lab<'_>) -> Result<()> {
    for (status, is_kept) in [
        (301, false),
        (302, false),
        (303, false),
        (307, true),
        (308, true),
    ] {
        let url = lab.url(&format!("redirect/{status}?../echo"));
        let echo = lab.client.post(&url, "text/plain", "pay").await?;
        let echo = str::from_utf8(&echo)?;
        let signs = [
            echo.starts_with("POST"),
            echo.contains("content-type"),
            echo.ends_with("pay"),
        ];
        ensure!(signs == [is_kept; 3], "after {status}: {echo}");
    }
    Ok(())
}

pub(super) async fn credentials_stay_with_their_origin(lab: &Lab<'_>) -> Result<()> {
    let ask = |name, origin| {
        let url = lab.url(&format!("redirect/307?{}", lab.url_at(origin, "echo")));
        lab.echo(Request::get(url).header(name, "a-key"), "")
    };
    for name in ["authorization", "x-api-key"] {
        let (here, there) = (ask(name, lab.origin).await, ask(name, elsewhere(lab)).await);
        if lab.hides_hops() && name != "authorization" {
            fails(here, ErrorKind::Redirect, name)?;
            fails(there, ErrorKind::Redirect, name)?;
        } else {
            ensure!(here?.contains("a-key"), "{name} was lost");
            let there = there?;
            ensure!(
                there.starts_with("GET") && !there.contains("a-key"),
                "{there}"
            );
        }
    }
    Ok(())
}

pub(super) async fn https_never_falls_to_http(lab: &Lab<'_>) -> Result<()> {
    let plain = &lab.host.sites.plain;
    let url = lab.url(&format!("redirect/302?{}", lab.url_at(plain, "echo")));
    let outcome = lab.client.get(&url).await;
    if lab.origin == plain {
        return Ok(outcome.map(drop)?);
    }
    fails(outcome, ErrorKind::Redirect, "from https to http").map(drop)
}

/// The hop after it returns to https, so the last URL shows nothing.
///
/// A browser's only guard is "should fetching request be blocked as mixed content", in the Fetch Standard's
/// "main fetch", which spares an http page such as the tests' own. The `fetch` of a hidden frame with the
/// CSP `connect-src https:` does block the hop, but a worker has no frames, and a page's DOM is not ours.
pub(super) async fn a_hop_to_http_is_never_requested(lab: &Lab<'_>) -> Result<()> {
    let plain = &lab.host.sites.plain;
    let back = lab.url_at(plain, &format!("redirect/307?{}", lab.url("echo")));
    let outcome = lab
        .client
        .get(&lab.url(&format!("redirect/307?{back}")))
        .await;
    let hops = lab.seen().await?.requests - 1;
    if lab.origin == plain {
        ensure!(hops == 2, "{outcome:?}");
        return Ok(());
    }
    ensure!(hops == 0, "the hop to http was requested");
    fails(outcome, ErrorKind::Redirect, "from https to http").map(drop)
}

pub(super) async fn a_location_may_be_utf_8(lab: &Lab<'_>) -> Result<()> {
    let echo = lab.echo(Request::get(lab.url("to-euro")), "").await?;
    ensure!(echo.contains("/echo/%E2%82%AC\n"), "{echo}");
    Ok(())
}

pub(super) async fn each_hop_passes_the_policy(lab: &Lab<'_>) -> Result<()> {
    let (client, plain) = (lab.client_without_tls()?, &lab.host.sites.plain);
    let target = lab.url(&format!("echo?{SECRET}"));
    let outcome = (client.get(&lab.url_at(plain, &format!("redirect/302?{target}")))).await;
    if lab.hides_hops() {
        fails(outcome, ErrorKind::Redirect, "policy")?;
    } else if lab.origin == plain {
        return Ok(outcome.map(drop)?);
    } else {
        fails(outcome, ErrorKind::Forbidden, "tls")?;
    }
    ensure!(lab.seen().await?.requests == 1);
    Ok(())
}
