//! HTTP against nginx, which stores what is PUT, and tells at `/protocol` what it was asked in.

use adapter_hyper::Connector;
use anyhow::{Result, ensure};
use http_body_util::{BodyExt, Full};
use hyper::{
    Request, Response, Uri,
    body::{Bytes, Incoming},
    client::conn::http1,
};
use platform_core::Platform;

/// With no pool, as it must be in wasm.
pub(crate) async fn one_connection(platform: impl Platform, url: &str) -> Result<()> {
    let uri = url.parse()?;
    let io = Connector::new(platform.clone()).connect(&uri).await?;
    let (mut sender, connection) = http1::handshake(io).await?;
    platform.spawn("http", async { drop(connection.await) });
    exchange(url, "HTTP/1.1", async |mut request| {
        let uri = std::mem::take(request.uri_mut());
        *request.uri_mut() = Uri::try_from(uri.path())?;
        request.headers_mut().insert("host", "localhost".parse()?);
        sender.ready().await?;
        Ok(sender.send_request(request).await?)
    })
    .await
}

#[cfg(not(target_family = "wasm"))]
pub(crate) async fn pool(platform: impl Platform, url: &str, version: &str) -> Result<()> {
    use adapter_hyper::{Executor, Timer};

    let timer = Timer::new(platform.clone());
    let client = hyper_util::client::legacy::Client::builder(Executor::new(platform.clone()))
        .timer(timer.clone())
        .pool_timer(timer)
        // Without TLS there is nothing to agree on it with.
        .http2_only(version == "HTTP/2.0" && url.starts_with("http:"))
        .build(Connector::new(platform));
    exchange(url, version, async |request| {
        Ok(client.request(request).await?)
    })
    .await
}

async fn exchange(
    url: &str,
    version: &str,
    mut send: impl AsyncFnMut(Request<Full<Bytes>>) -> Result<Response<Incoming>>,
) -> Result<()> {
    let mut call = async |method, path, body| {
        let request = Request::builder()
            .method(method)
            .uri(format!("{url}{path}"));
        let (head, body) = send(request.body(Full::new(body))?).await?.into_parts();
        ensure!(head.status.is_success(), "{method} {path}: {}", head.status);
        Ok(body.collect().await?.to_bytes())
    };
    let spoken = call("GET", "/protocol", Bytes::new()).await?;
    ensure!(spoken == version, "nginx was asked in {spoken:?}");

    let words = (0..1_250_000u32).flat_map(u32::to_le_bytes);
    let file: Bytes = words.collect();
    call("PUT", "/file", file.clone()).await?;
    let stored = call("GET", "/file", Bytes::new()).await?;
    ensure!(stored == file, "the file of 5 MB came back changed");
    call("DELETE", "/file", Bytes::new()).await.map(drop)
}
