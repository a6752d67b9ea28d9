//! The client as a tower service under tonic. The peer's end is tonic too.

use anyhow::{Result, ensure};
use tonic::{
    Request, Streaming,
    body::Body,
    client::{Grpc, GrpcService},
};
use tonic_prost::ProstCodec;
use tonic_web::GrpcWebClientLayer;
use tower::{BoxError, Layer};

use crate::{Route, lab::Lab};

/// The peer sends its second message only once the first has been read.
async fn call<T>(lab: &Lab<'_>, origin: &str, service: T) -> Result<()>
where
    T: GrpcService<Body, ResponseBody: http_body::Body<Error: Into<BoxError>> + Send + 'static>,
{
    let mut grpc = Grpc::with_origin(service, lab.url_at(origin, "grpc").parse()?);
    let (path, codec) = ("/test.Blocks/Follow".parse()?, ProstCodec::default());
    let call = grpc.server_streaming(Request::new("block".to_owned()), path, codec);
    let mut replies: Streaming<String> = call.await?.into_inner();
    ensure!(replies.message().await?.as_deref() == Some("block 1"));
    lab.release().await?;
    ensure!(replies.message().await?.as_deref() == Some("block 2"));
    ensure!(replies.message().await?.is_none());
    Ok(())
}

pub(super) async fn a_grpc_web_call_streams(lab: &Lab<'_>) -> Result<()> {
    call(
        lab,
        lab.origin,
        GrpcWebClientLayer::new().layer(lab.client.clone()),
    )
    .await
}

pub(super) async fn a_grpc_call_streams_or_is_refused(lab: &Lab<'_>) -> Result<()> {
    let sites = &lab.host.sites;
    let origin = if lab.origin == sites.plain {
        &sites.h2c
    } else {
        lab.origin
    };
    let outcome = call(lab, origin, lab.client.clone()).await;
    if lab.host.route == Route::Native && origin != sites.secure {
        return outcome;
    }
    let text = format!("{outcome:?}");
    ensure!(outcome.is_err() && text.contains("HTTP/2"), "{text}");
    Ok(())
}
