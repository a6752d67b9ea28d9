//! A jsonrpsee server with a few of anvil's methods.

use std::{net::SocketAddr, sync::Mutex};

use anyhow::Result;
use jsonrpsee::{
    RpcModule,
    core::{RpcResult, SubscriptionResult, to_json_raw_value},
    server::{Server, ServerHandle},
};
use serde_json::json;
use tokio::sync::watch;

#[derive(Default)]
struct Chain {
    code: Mutex<String>,
    height: watch::Sender<u64>,
}

/// Listens on loopback, on the caller's tokio runtime.
pub async fn start() -> Result<(SocketAddr, ServerHandle)> {
    let mut methods = RpcModule::new(Chain::default());
    methods.register_method("eth_chainId", |_, _, _| "0x7a69")?;
    methods.register_method("system_chain", |_, _, _| "Development")?;
    methods.register_method("anvil_setCode", |parameters, chain, _| -> RpcResult<()> {
        let (_, code): (String, String) = parameters.parse()?;
        *chain.code.lock().expect("no method panics") = code;
        Ok(())
    })?;
    methods.register_method("eth_getCode", |_, chain, _| {
        chain.code.lock().expect("no method panics").clone()
    })?;
    methods.register_method("evm_mine", |_, chain, _| {
        chain.height.send_modify(|height| *height += 1);
    })?;
    methods.register_subscription::<SubscriptionResult, _, _>(
        "eth_subscribe",
        "eth_subscription",
        "eth_unsubscribe",
        |_, pending, chain, _| async move {
            let mut heights = chain.height.subscribe();
            let sink = pending.accept().await?;
            loop {
                heights.changed().await?;
                let head = json!({ "number": format!("{:#x}", *heights.borrow_and_update()) });
                sink.send(to_json_raw_value(&head)?).await?;
            }
        },
    )?;
    let server = Server::builder().build("127.0.0.1:0").await?;
    Ok((server.local_addr()?, server.start(methods)))
}
