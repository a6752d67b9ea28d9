//! platform-http, beside reqwest. Both read a body chunk by chunk.

use std::{future::ready, net::SocketAddr};

use anyhow::{Result, bail};
use backend_tokio::TokioPlatform;
use bench::native::Trial;
use hyper::{Request, Response, Version, header::ACCESS_CONTROL_ALLOW_ORIGIN, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use platform_http::{Bytes, Full};
use tokio::net::TcpListener;

use crate::in_turn;

/// Answers every request with `size` bytes, on HTTP/1.1 or HTTP/2.
pub(crate) async fn serve(size: usize) -> Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(accept(listener, vec![7; size].into()));
    Ok(address)
}

async fn accept(listener: TcpListener, body: Bytes) -> Result<()> {
    loop {
        let ((socket, _), body) = (listener.accept().await?, body.clone());
        socket.set_nodelay(true)?;
        let service = service_fn(move |_| {
            // Chromium's page comes from another port.
            let reply = Response::builder().header(ACCESS_CONTROL_ALLOW_ORIGIN, "*");
            ready(reply.body(Full::new(body.clone())))
        });
        tokio::spawn(async {
            let server = auto::Builder::new(TokioExecutor::new());
            server.serve_connection(TokioIo::new(socket), service).await
        });
    }
}

pub(crate) async fn measure(
    client: &str,
    platform: TokioPlatform,
    url: &str,
    trial: &Trial,
) -> Result<()> {
    let mut reqwest = reqwest::Client::builder().no_proxy();
    let mut version = Version::HTTP_11;
    if trial.link == "http2" {
        (reqwest, version) = (reqwest.http2_prior_knowledge(), Version::HTTP_2);
    }
    match client {
        "ours" => {
            let client = platform_http::Client::new(platform);
            let ask = async || {
                let request = Request::get(url).version(version).body(String::new())?;
                let (mut body, mut length) = (client.send(request).await?.into_body(), 0);
                while let Some(chunk) = body.chunk().await? {
                    length += chunk.len();
                }
                Ok(length)
            };
            in_turn(trial, ask).await
        }
        "reqwest" => {
            let client = reqwest.build()?;
            let ask = async || {
                let (mut reply, mut length) = (client.get(url).version(version).send().await?, 0);
                while let Some(chunk) = reply.chunk().await? {
                    length += chunk.len();
                }
                Ok(length)
            };
            in_turn(trial, ask).await
        }
        _ => bail!("no such client"),
    }
}
