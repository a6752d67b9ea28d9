//! hyper over TCP, beside hyper-util's `HttpConnector`.

use adapter_hyper::{Connector, Executor};
use anyhow::{Result, ensure};
use backend_tokio::TokioPlatform;
use http_body_util::{BodyExt, Full};
use hyper::{
    Request, Response,
    body::{Bytes, Incoming},
    service::service_fn,
};
use hyper_util::{
    client::legacy::{Client, ResponseFuture, connect::HttpConnector},
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use tokio::{net::TcpListener, runtime::Handle};

use crate::compare;

const LARGE: usize = 8 << 20;

type Ask = Box<dyn Fn(Request<Full<Bytes>>) -> ResponseFuture>;

pub(crate) async fn run(platform: &TokioPlatform, runtime: &Handle) -> Result<()> {
    let data = Bytes::from(vec![7; LARGE]);
    let listener = runtime.spawn(TcpListener::bind("127.0.0.1:0")).await??;
    let address = listener.local_addr()?;
    runtime.spawn(serve(listener, data.clone()));

    for (version, is_http2) in [("HTTP/1.1", false), ("HTTP/2", true)] {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        let mut own = Client::builder(TokioExecutor::new());
        let own = own.http2_only(is_http2).build(connector);
        let mut ours = Client::builder(Executor::new(platform.clone()));
        let ours = ours.http2_only(is_http2);
        let ours = ours.build(Connector::new(platform.clone()));
        let mut clients: [Ask; 2] = [
            Box::new(move |request| ours.request(request)),
            Box::new(move |request| own.request(request)),
        ];
        for (name, amount, count, up, down) in [
            ("requests in turn", (2000, ""), 2000, 0, 64),
            ("download", (128, " MiB"), 16, 0, LARGE),
            ("upload", (128, " MiB"), 16, LARGE, 0),
        ] {
            let work = async |ask: &mut Ask| {
                for _ in 0..count {
                    let request = Request::post(format!("http://{address}/{down}"));
                    let response = ask(request.body(data.slice(..up).into())?).await?;
                    ensure!(drain(response.into_body()).await? == down, "a short body");
                }
                Ok(())
            };
            let name = format!("hyper, {version} {name}");
            compare(&name, amount, &mut clients, work).await?;
        }
    }
    Ok(())
}

/// Reads each request, and answers with as many bytes as its path says.
async fn serve(listener: TcpListener, data: Bytes) -> Result<()> {
    loop {
        let ((socket, _), data) = (listener.accept().await?, data.clone());
        socket.set_nodelay(true)?;
        let service = service_fn(move |request: Request<Incoming>| {
            let data = data.clone();
            async move {
                let length: usize = request.uri().path()[1..].parse()?;
                drain(request.into_body()).await?;
                anyhow::Ok(Response::new(Full::new(data.slice(..length))))
            }
        });
        tokio::spawn(async {
            let server = auto::Builder::new(TokioExecutor::new());
            server.serve_connection(TokioIo::new(socket), service).await
        });
    }
}

async fn drain(mut body: Incoming) -> Result<usize> {
    let mut length = 0;
    while let Some(frame) = body.frame().await {
        length += frame?.data_ref().map_or(0, Bytes::len);
    }
    Ok(length)
}
