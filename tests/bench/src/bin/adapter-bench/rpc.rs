//! jsonrpsee over ws, beside its `WsClient`.

use adapter_jsonrpsee::Client;
use anyhow::{Result, ensure};
use backend_tokio::TokioPlatform;
use futures::{TryStreamExt, stream};
use jsonrpsee::{
    RpcModule, core::client::ClientT, rpc_params, server::Server, ws_client::WsClientBuilder,
};
use tokio::runtime::Handle;

use crate::compare;

pub(crate) async fn run(platform: &TokioPlatform, runtime: &Handle) -> Result<()> {
    let serving = runtime.spawn(async {
        let mut methods = RpcModule::new(());
        methods.register_method("text", |length, _, _| length.one().map(|n| "x".repeat(n)))?;
        let server = Server::builder().build("127.0.0.1:0").await?;
        anyhow::Ok((server.local_addr()?, server.start(methods)))
    });
    let (address, _server) = serving.await??;
    let url = format!("ws://{address}");
    let mut clients = [
        adapter_jsonrpsee::connect(platform.clone(), &url).await?,
        WsClientBuilder::default().build(&url).await?,
    ];
    for (name, amount, at_once, length) in [
        ("jsonrpsee, calls in turn", (2000, ""), 1, 64),
        ("jsonrpsee, 64 calls at once", (8000, ""), 64, 64),
        ("jsonrpsee, replies of 1 MiB", (40, " MiB"), 1, 1 << 20),
    ] {
        let work = async |client: &mut Client| {
            let calls = stream::iter((0..amount.0).map(Ok));
            let all = calls.try_for_each_concurrent(at_once, |_| call(client, length));
            all.await
        };
        compare(name, amount, &mut clients, work).await?;
    }
    Ok(())
}

async fn call(client: &Client, length: usize) -> Result<()> {
    let reply: String = client.request("text", rpc_params![length]).await?;
    ensure!(reply.len() == length, "a reply of the wrong length");
    Ok(())
}
