use std::{convert::Infallible, time::Duration};

use adapter_hyper::{Connector, Executor, Timer};
use futures::{StreamExt, TryStreamExt, channel::mpsc};
use hyper::server::conn::http2;
use hyper_util::{
    client::legacy::Client,
    rt::{TokioExecutor, TokioIo},
};
use platform_core::Platform;
use tokio::net::TcpListener;
use tonic::{
    Request, Response, Status, Streaming,
    body::Body,
    client::{Grpc, GrpcService},
    codegen::{Body as HttpBody, StdError},
    transport::Endpoint,
};
use tonic_prost::ProstCodec;

use crate::{run, tokio_runtime};

/// Serves one connection, and gives its URL. Each message of a call is answered in upper case.
async fn serve() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let shout = tower::service_fn(async |call: Request<Streaming<String>>| {
        let replies = call.into_inner().map_ok(|text| text.to_uppercase());
        Ok::<_, Status>(Response::new(replies.boxed()))
    });
    let service = hyper::service::service_fn(move |request| async move {
        let mut grpc = tonic::server::Grpc::new(ProstCodec::<String, String>::default());
        Ok::<_, Infallible>(grpc.streaming(shout, request).await)
    });
    tokio::spawn(async move {
        let (socket, _) = listener.accept().await.unwrap();
        socket.set_nodelay(true).unwrap();
        let server = http2::Builder::new(TokioExecutor::new());
        let _ = server.serve_connection(TokioIo::new(socket), service).await;
    });
    url
}

/// Each reply must come before the next message is sent, so both directions stream.
async fn converse<T>(mut grpc: Grpc<T>)
where
    T: GrpcService<Body, ResponseBody: HttpBody<Error: Into<StdError>> + Send + 'static>,
{
    let (messages, outgoing) = mpsc::unbounded::<String>();
    grpc.ready().await.map_err(Into::into).unwrap();
    let (path, codec) = ("/test.Shout/All".parse(), ProstCodec::default());
    let call = grpc.streaming(Request::new(outgoing), path.unwrap(), codec);
    let mut replies: Streaming<String> = call.await.unwrap().into_inner();
    for power in 0..=21 {
        messages.unbounded_send("a".repeat(1 << power)).unwrap();
        assert!(replies.message().await.unwrap() == Some("A".repeat(1 << power)));
    }
    drop(messages);
    assert_eq!(replies.message().await.unwrap(), None);
}

#[test]
fn a_call_streams_both_ways_on_hypers_client() {
    let runtime = tokio_runtime();
    let url = runtime.block_on(serve());
    run(async |platform| {
        let client = Client::builder(Executor::new(platform.clone()))
            .timer(Timer::new(platform.clone()))
            .http2_only(true)
            .http2_keep_alive_interval(Duration::from_millis(5))
            .build(Connector::new(platform));
        converse(Grpc::with_origin(client, url.parse().unwrap())).await;
    });
}

#[test]
fn a_call_streams_both_ways_on_a_tonic_channel() {
    async fn on(platform: impl Platform, url: String) {
        let endpoint = Endpoint::from_shared(url).unwrap();
        let endpoint = endpoint.executor(Executor::new(platform.clone()));
        let channel = endpoint.connect_with_connector(Connector::new(platform));
        converse(Grpc::new(channel.await.unwrap())).await;
    }
    let runtime = tokio_runtime();
    let url = runtime.block_on(serve());
    run(async |platform| on(platform, url).await);
}
