//! Ethereum's JSON-RPC against anvil, which refuses a request that is joined to another or split.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use platform_core::{Clock, DialOptions, Message, Messages, Network, Stream, prelude::*};
use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(120);
/// The precompiled contract that returns its input.
const IDENTITY: &str = "0x0000000000000000000000000000000000000004";

pub(crate) async fn run(platform: &(impl Network + Clock), url: &str) -> Result<()> {
    let (address, request) = DialOptions::from_url(url)?;
    let mut rpc = Rpc(platform.connect_messages(&address, request).await?);
    let checks = async {
        rpc.pipeline().await.context("requests in a row")?;
        // Above the read buffer, and above the send buffer too, which makes fragments.
        for size in [40_000, 250_000] {
            let echoed = rpc.echo(size).await;
            echoed.with_context(|| format!("a call with {size} bytes"))?;
        }
        rpc.subscribe().await.context("a subscription")?;
        // anvil hangs up at our Close, and sends none.
        rpc.0.close().await.context("the close")
    };
    platform.timeout(PATIENCE, checks).await?
}

struct Rpc<S>(Messages<S>);

impl<S: Stream> Rpc<S> {
    async fn ask(&mut self, id: u64, method: &str, params: Value) -> Result<()> {
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        Ok(self.0.send(request.to_string()).await?)
    }

    async fn next(&mut self) -> Result<Value> {
        let Some(Message::Text(text)) = self.0.receive().await? else {
            bail!("no text came");
        };
        let reply: Value = serde_json::from_str(&text)?;
        ensure!(reply["error"].is_null(), "the server said {text}");
        Ok(reply)
    }

    /// No wait comes between the requests, so they leave in one write.
    async fn pipeline(&mut self) -> Result<()> {
        for id in 0..100 {
            self.ask(id, "eth_chainId", json!([])).await?;
        }
        let mut ids = Vec::new();
        for _ in 0..100 {
            let reply = self.next().await?;
            ensure!(reply["result"] == "0x7a69", "not anvil's chain: {reply}");
            ids.extend(reply["id"].as_u64());
        }
        ids.sort_unstable();
        ensure!(ids.iter().copied().eq(0..100), "the answers were {ids:?}");
        Ok(())
    }

    async fn echo(&mut self, size: usize) -> Result<()> {
        let hex: String = (0..size).map(|at| format!("{:02x}", at % 251)).collect();
        let data = format!("0x{hex}");
        let call = json!([{ "to": IDENTITY, "data": data }, "latest"]);
        self.ask(0, "eth_call", call).await?;
        ensure!(self.next().await?["result"] == data, "other bytes came");
        Ok(())
    }

    async fn subscribe(&mut self) -> Result<()> {
        self.ask(0, "eth_subscribe", json!(["newHeads"])).await?;
        let subscription = self.next().await?["result"].take();
        let mut parent = None;
        for id in 1..=3 {
            self.ask(id, "evm_mine", json!([])).await?;
            // The answer and the notification come in either order.
            let mut pair = [self.next().await?, self.next().await?];
            pair.sort_by_key(|message| message["id"].is_null());
            let [answer, news] = pair;
            let (params, head) = (&news["params"], &news["params"]["result"]);
            ensure!(answer["id"] == id, "no answer but {answer}");
            ensure!(params["subscription"] == subscription, "no head but {news}");
            let follows = parent.is_none_or(|parent| head["parentHash"] == parent);
            ensure!(follows, "a head was skipped");
            parent = Some(head["hash"].clone());
        }
        Ok(())
    }
}
