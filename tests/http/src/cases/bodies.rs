//! Bodies in both directions.

use std::{io, time::Duration};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use platform_core::{Clock, DialOptions};
use platform_http::{Body, Bytes, ErrorKind, http::Request};

use crate::{
    lab::{Lab, PAUSE, fails},
    pattern,
};

const GIB: u64 = 1 << 30;

async fn open(lab: &Lab<'_>, route: &str) -> Result<Body> {
    let request = Request::get(lab.url(route)).body(String::new())?;
    let mut body = lab.client.send(request).await?.into_body();
    body.chunk().await?.context("the body is empty")?;
    Ok(body)
}

pub(super) async fn large_bodies_arrive_whole(lab: &Lab<'_>) -> Result<()> {
    let data = pattern(3_000_000);
    ensure!(lab.client.get(&lab.url("bytes/3000000")).await? == data);
    let echo = (lab.client)
        .post(&lab.url("echo"), "text/plain", data.clone())
        .await?;
    ensure!(echo.ends_with(&data));
    Ok(())
}

pub(super) async fn a_streamed_upload_arrives_whole(lab: &Lab<'_>) -> Result<()> {
    let data = Bytes::from(pattern(300_000));
    let parts = [data.slice(..1), Bytes::new(), data.slice(1..)];
    let frames = stream::iter(parts).map(|part| io::Result::Ok(Frame::data(part)));
    let request = Request::post(lab.url("echo")).body(StreamBody::new(frames))?;
    let echo = lab.client.send(request).await?.into_body().bytes().await?;
    ensure!(echo.ends_with(&data));
    Ok(())
}

pub(super) async fn a_failed_upload_is_an_error(lab: &Lab<'_>) -> Result<()> {
    let start = Ok(Frame::data(Bytes::from("start")));
    let frames = stream::iter([start, Err(io::Error::other("the disk"))]);
    let request = Request::post(lab.url("echo")).body(StreamBody::new(frames))?;
    fails(
        lab.client.send(request).await,
        ErrorKind::Upload,
        "the disk",
    )
    .map(drop)
}

/// Chromium's `FetchManager::Loader::DidStartLoadingResponseBody` reads ahead through a
/// `BufferingBytesConsumer` unless the server says `no-store`. Firefox's `FetchDriver::OnStartRequest` fills a pipe that has
/// no limit. Neither heeds the request's `cache`, `keepalive` or `Cache-Control`, or a BYOB reader.
pub(super) async fn a_slow_reader_slows_the_server(lab: &Lab<'_>) -> Result<()> {
    /// Above what the buffers of both systems and of the host hold together.
    const MOST: u64 = 48 << 20;
    /// A busy machine makes the check weaker, and never makes it fail.
    const QUIET_PAUSES: u32 = 10;
    let mut body = open(lab, &format!("bytes/{GIB}")).await?;
    let (mut sent, mut quiet) = (0, 0);
    while quiet < QUIET_PAUSES {
        lab.host.platform.sleep(PAUSE).await;
        let now = lab.seen().await?.sent;
        ensure!(now < 4 * MOST, "the server was not slowed");
        quiet = if now == sent { quiet + 1 } else { 0 };
        sent = now;
    }
    ensure!(
        sent < MOST,
        "the server was slowed only after {} MiB",
        sent >> 20
    );
    // It holds up no other request, though that may share its connection.
    lab.client.get(&lab.url("bytes/2000000")).await?;
    // And it goes on, past all that the buffers held.
    let mut read = 0;
    while read <= sent {
        read += body.chunk().await?.context("an early end")?.len() as u64;
    }
    Ok(())
}

pub(super) async fn dropping_the_body_cancels_the_rest(lab: &Lab<'_>) -> Result<()> {
    drop(open(lab, "stall").await?);
    lab.wait_for("the cancellation", |seen| seen.ended == 1)
        .await
}

pub(super) async fn a_body_outlives_its_client(lab: &Lab<'_>) -> Result<()> {
    let request = Request::get(lab.url("bytes/3000000")).body(String::new())?;
    let client = lab.client.clone().with_options(DialOptions::default());
    let body = client.send(request).await?.into_body();
    drop(client);
    ensure!(body.bytes().await?.len() == 3_000_000);
    Ok(())
}

pub(super) async fn a_whole_body_has_a_limit(lab: &Lab<'_>) -> Result<()> {
    let client = lab.client.clone().with_body_limit(100_000);
    for route in ["bytes", "gzip"] {
        let within = client.get(&lab.url(&format!("{route}/100000"))).await?;
        ensure!(within.len() == 100_000);
        let above = client.get(&lab.url(&format!("{route}/100001"))).await;
        fails(above, ErrorKind::TooLarge, "100000")?;
    }
    if lab.origin == lab.host.sites.plain {
        let outcome = lab.client.get(&lab.url(&format!("bytes/{GIB}"))).await;
        fails(outcome, ErrorKind::TooLarge, "16777216")?;
    }
    Ok(())
}

pub(super) async fn a_cut_off_body_is_an_error(lab: &Lab<'_>) -> Result<()> {
    for route in [
        "cut/with-length",
        "cut/without-length",
        "cut/gzip",
        "cut/status-500",
    ] {
        let mut body = open(lab, route).await?;
        lab.release().await?;
        let outcome = async {
            while body.chunk().await?.is_some() {}
            Ok(())
        };
        fails(outcome.await, ErrorKind::CutOff, "cut off").context(route)?;
        fails(body.chunk().await, ErrorKind::CutOff, "cut off")?;
    }
    Ok(())
}

pub(super) async fn a_stalled_body_is_given_up(lab: &Lab<'_>) -> Result<()> {
    let client = lab.client.clone();
    let client = client.with_stall_timeout(Duration::from_millis(300));
    let outcome = client.get(&lab.url("stall")).await;
    fails(outcome, ErrorKind::Stalled, "300ms").map(drop)
}

pub(super) async fn gzip_is_undone(lab: &Lab<'_>) -> Result<()> {
    let request = Request::get(lab.url("gzip/200000")).body(String::new())?;
    let (head, body) = lab.client.send(request).await?.into_parts();
    for name in ["content-encoding", "content-length"] {
        ensure!(!head.headers.contains_key(name), "{name} is still there");
    }
    ensure!(body.bytes().await? == pattern(200_000));
    Ok(())
}

/// RFC 1952, 2.2. Chromium's `GzipSourceStream::FilterData`, Firefox's `nsHTTPCompressConv::OnDataAvailable`
/// and Deno's decoder drop all that follows the first member. Deno 2.9 leaves a body compressed only
/// if the first of two `Accept-Encoding` lines is `identity`, which is an accident that cannot be relied on.
pub(super) async fn every_member_of_a_gzip_is_undone(lab: &Lab<'_>) -> Result<()> {
    let body = lab.client.get(&lab.url("two-gzips/1000")).await?;
    ensure!(body != pattern(1000), "only the first member came");
    ensure!(body == pattern(1000).repeat(2));
    Ok(())
}

/// HTTP's own framing is whole here.
///
/// Chromium's `GzipSourceStream::FilterData` ignores the end of its input, and Firefox's
/// `nsHTTPCompressConv::OnStopRequest` heeds it only under a preference. A `Range` has a browser ask for
/// no compression, but costs that on every reply, and on a GET invites a 206 whose extent CORS hides.
pub(super) async fn a_cut_off_gzip_is_an_error(lab: &Lab<'_>) -> Result<()> {
    let outcome = lab.client.get(&lab.url("half-gzip/200000")).await;
    // `fetch` may meet the fault before it gives the head.
    let is_early = outcome
        .as_ref()
        .is_err_and(|error| error.kind() == ErrorKind::NoReply);
    if lab.is_fetch() && is_early {
        return Ok(());
    }
    fails(outcome, ErrorKind::CutOff, "").map(drop)
}
