//! alloy and jsonrpsee, each on our adapter and on its own transport.

use std::net::SocketAddr;

use alloy_rpc_client::{ClientBuilder, RpcClient};
use alloy_transport_http::Http;
use alloy_transport_ws::WsConnect;
use anyhow::{Result, bail};
use backend_tokio::TokioPlatform;
use bench::native::Trial;
use jsonrpsee::{
    RpcModule, core::client::ClientT, rpc_params, server::Server, ws_client::WsClientBuilder,
};

use crate::in_turn;

const METHOD: &str = "text";

/// Answers every call with a string of `size` bytes, on WebSocket or HTTP.
pub(crate) async fn serve(size: usize) -> Result<SocketAddr> {
    let mut methods = RpcModule::new(());
    methods.register_method(METHOD, move |_, _, _| "x".repeat(size))?;
    let server = Server::builder().build("127.0.0.1:0").await?;
    let address = server.local_addr()?;
    tokio::spawn(server.start(methods).stopped());
    Ok(address)
}

pub(crate) async fn measure(
    client: &str,
    platform: TokioPlatform,
    url: &str,
    trial: &Trial,
) -> Result<()> {
    match client {
        "adapter-alloy" => {
            let connector = adapter_alloy::Connector::new(platform, url)?;
            alloy(connector.client().await?, trial).await
        }
        "alloy-transport-ws" => {
            let client = ClientBuilder::default().pubsub(WsConnect::new(url));
            alloy(client.await?, trial).await
        }
        "alloy-transport-http" => {
            let reqwest = reqwest::Client::builder().no_proxy().build()?;
            let transport = Http::with_client(reqwest, url.parse()?);
            alloy(RpcClient::new(transport, true), trial).await
        }
        "adapter-jsonrpsee" => {
            jsonrpsee(adapter_jsonrpsee::connect(platform, url).await?, trial).await
        }
        "jsonrpsee-ws-client" => {
            jsonrpsee(WsClientBuilder::default().build(url).await?, trial).await
        }
        _ => bail!("no such client"),
    }
}

async fn alloy(client: RpcClient, trial: &Trial) -> Result<()> {
    let ask = async || Ok(client.request_noparams::<String>(METHOD).await?.len());
    in_turn(trial, ask).await
}

async fn jsonrpsee(client: adapter_jsonrpsee::Client, trial: &Trial) -> Result<()> {
    let ask = async || {
        Ok(client
            .request::<String, _>(METHOD, rpc_params![])
            .await?
            .len())
    };
    in_turn(trial, ask).await
}
