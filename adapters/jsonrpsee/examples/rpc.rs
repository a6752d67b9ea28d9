//! Calls one JSON-RPC method over WebSocket, and prints its result.
//!
//! ```sh
//! cargo run -p adapter-jsonrpsee --example rpc -- ws://127.0.0.1:8545 eth_getBlockByNumber latest false
//! ```

use anyhow::{Result, bail};
use backend_async_std::AsyncStdPlatform;
use jsonrpsee::core::{client::ClientT, params::ArrayParams};
use serde_json::Value;

fn main() -> Result<()> {
    let [_, url, method, words @ ..] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: rpc URL METHOD [PARAMETER...]");
    };
    let mut parameters = ArrayParams::new();
    for word in words {
        // What is not JSON is a string.
        parameters.insert(word.parse().unwrap_or(Value::from(word.as_str())))?;
    }
    futures::executor::block_on(async {
        let client = adapter_jsonrpsee::connect(AsyncStdPlatform::default(), url).await?;
        let result: Value = client.request(method, parameters).await?;
        println!("{result}");
        Ok(())
    })
}
