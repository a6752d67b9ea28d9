//! JSON-RPC with smoldot, one call at a time.

use std::{collections::VecDeque, iter, num::NonZero};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};
use smoldot_light::{
    AddChainConfig, AddChainConfigJsonRpc, ChainId, Client, JsonRpcResponses, platform::PlatformRef,
};

pub(crate) struct Rpc<P: PlatformRef> {
    client: Client<P>,
    chain: ChainId,
    responses: JsonRpcResponses<P>,
    /// Notifications that came while a call was waiting for its result.
    events: VecDeque<Value>,
}

impl<P: PlatformRef> Rpc<P> {
    pub(crate) fn add_chain(mut client: Client<P>, specification: &str) -> Result<Self> {
        let chain = client
            .add_chain(AddChainConfig {
                user_data: (),
                specification,
                database_content: "",
                potential_relay_chains: iter::empty(),
                json_rpc: AddChainConfigJsonRpc::Enabled {
                    max_pending_requests: const { NonZero::new(128).unwrap() },
                    max_subscriptions: 16,
                },
                statement_protocol_config: None,
            })
            // smoldot's own message leaves out what is wrong with the JSON.
            .map_err(|error| anyhow!("{}", anyhow::Error::new(error).root_cause()))?;
        Ok(Self {
            client,
            chain: chain.chain_id,
            responses: chain.json_rpc_responses.context("JSON-RPC is off")?,
            events: VecDeque::new(),
        })
    }

    pub(crate) async fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        let request = json!({ "jsonrpc": "2.0", "id": 0, "method": method, "params": params });
        self.client
            .json_rpc_request(request.to_string(), self.chain)
            .map_err(|error| anyhow!("{method}: {error}"))?;
        loop {
            let mut message = self.receive().await?;
            if message.get("id").is_none() {
                self.events.push_back(message["params"]["result"].take());
            } else if let Some(error) = message.get("error") {
                bail!("{method}: {}", error["message"]);
            } else {
                return Ok(message["result"].take());
            }
        }
    }

    pub(crate) async fn event(&mut self) -> Result<Value> {
        match self.events.pop_front() {
            Some(event) => Ok(event),
            None => Ok(self.receive().await?["params"]["result"].take()),
        }
    }

    async fn receive(&mut self) -> Result<Value> {
        let text = self.responses.next().await.context("smoldot stopped")?;
        Ok(serde_json::from_str(&text)?)
    }
}
