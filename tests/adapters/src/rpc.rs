//! JSON-RPC, with methods that anvil has and that `rpc_server` imitates.

use std::time::Duration;

use adapter_jsonrpsee::ClientBuilder;
use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use jsonrpsee::{
    core::{
        client::{ClientT, Error, SubscriptionClientT},
        params::BatchRequestBuilder,
    },
    rpc_params,
};
use platform_core::{DialOptions, Platform};
use serde_json::Value;

const CHAIN: &str = "0x7a69";
const ACCOUNT: &str = "0x00000000000000000000000000000000000000aa";

pub(crate) async fn run(platform: impl Platform, url: &str, say: impl Fn(&str)) -> Result<()> {
    let kept = outlasts_silence(platform.clone(), url).await;
    kept.context("with a short keep-alive")?;

    let client = adapter_jsonrpsee::connect(platform, url).await?;
    let chain = || client.request::<String, _>("eth_chainId", rpc_params![]);
    let replies = try_join_all((0..500).map(|_| chain())).await?;
    ensure!(replies.iter().all(|reply| reply == CHAIN), "{replies:?}");

    let mut batch = BatchRequestBuilder::new();
    for method in ["eth_chainId", "no_suchMethod", "eth_chainId"] {
        batch.insert(method, rpc_params![])?;
    }
    let replies = client.batch_request::<String>(batch).await?;
    let replies: Vec<_> = replies.into_iter().map(Result::ok).collect();
    let good = || Some(CHAIN.to_owned());
    ensure!(replies == [good(), None, good()], "a batch: {replies:?}");

    let words = (0..625_000).map(|word| format!("{word:08x}"));
    let code = format!("0x{}", words.collect::<String>());
    let stored = client.request::<Value, _>("anvil_setCode", rpc_params![ACCOUNT, &code]);
    stored.await?;
    let read = client.request::<String, _>("eth_getCode", rpc_params![ACCOUNT, "latest"]);
    ensure!(read.await? == code, "the reply of 5 MB differs");

    let heads = rpc_params!["newHeads"];
    let heads = client.subscribe::<Value, _>("eth_subscribe", heads, "eth_unsubscribe");
    let mut heads = heads.await?;
    for height in 1..=3 {
        let mined = client.request::<Value, _>("evm_mine", rpc_params![]);
        mined.await?;
        let head = heads.next().await.context("the subscription ended")??;
        ensure!(head["number"] == format!("{height:#x}"), "a head: {head}");
    }

    say("kill the server");
    ensure!(heads.next().await.is_none(), "a head from a dead server");
    let error = chain().await.err().context("a reply from a dead server")?;
    let reset = match &error {
        Error::RestartNeeded(cause) => cause.to_string(),
        _ => String::new(),
    };
    let names_it = ["reset by the peer: ", "connection lost: "].map(|kind| reset.starts_with(kind));
    ensure!(names_it.contains(&true), "the cause is not told: {error}");
    say(&reset);
    Ok(())
}

/// The server gets pings, or from a browser the adapter's probe, and the client takes its answers.
async fn outlasts_silence(platform: impl Platform, url: &str) -> Result<()> {
    const SILENCE: Duration = Duration::from_millis(50);
    let (address, options) = DialOptions::from_url(url)?;
    let options = options.with_keep_alive(SILENCE, Duration::from_secs(30))?;
    let builder = ClientBuilder::default();
    let client =
        adapter_jsonrpsee::connect_with(platform.clone(), &address, options, builder).await?;
    platform.sleep(10 * SILENCE).await;
    let chain = client
        .request::<String, _>("eth_chainId", rpc_params![])
        .await?;
    ensure!(chain == CHAIN, "{chain}");
    Ok(())
}
