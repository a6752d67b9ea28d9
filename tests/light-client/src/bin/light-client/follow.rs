//! Following the head of a chain, through the `chainHead_v1` functions.

use anyhow::{Context, Result, bail};
use parity_scale_codec::{Compact, Decode};
use serde_json::{Value, json};
use smoldot_light::platform::PlatformRef;

use crate::rpc::Rpc;

/// Prints blocks until `blocks` have been finalised, and then the value of `key`.
pub(crate) async fn follow(
    mut rpc: Rpc<impl PlatformRef>,
    mut blocks: u32,
    key: Option<&str>,
) -> Result<()> {
    loop {
        let id = rpc.call("chainHead_v1_follow", json!([false])).await?;
        // The block whose storage is being read.
        let mut reading = Value::Null;
        loop {
            let event = rpc.event().await?;
            let finalized = list(&event["finalizedBlockHashes"]);
            match text(&event["event"]) {
                "newBlock" => _ = show(&mut rpc, &id, "new", &event["blockHash"]).await?,
                "finalized" => {
                    for hash in finalized {
                        if blocks > 0 && show(&mut rpc, &id, "finalized", hash).await? {
                            blocks -= 1;
                        }
                    }
                    if blocks == 0 && reading.is_null() {
                        let Some(key) = key else { return Ok(()) };
                        reading = finalized.last().cloned().unwrap_or_default();
                        let query = json!([id, reading, [{ "key": key, "type": "value" }], null]);
                        rpc.call("chainHead_v1_storage", query).await?;
                    }
                }
                "operationStorageItems" | "operationStorageDone" => {
                    let value = event["items"][0]["value"].as_str().unwrap_or("none");
                    println!("storage {} {value}", text(&reading));
                    return Ok(());
                }
                // No peer answered. The next finalised block gets another try.
                "operationInaccessible" => reading = Value::Null,
                "operationError" => bail!("cannot read the storage: {}", event["error"]),
                // smoldot has lost track, as it does after a warp sync.
                "stop" => break,
                _ => {}
            }
            let done = [finalized, list(&event["prunedBlockHashes"])].concat();
            if !done.is_empty() {
                rpc.call("chainHead_v1_unpin", json!([id, done])).await?;
            }
        }
    }
}

/// Prints a block, unless the subscription has stopped meanwhile.
async fn show(
    rpc: &mut Rpc<impl PlatformRef>,
    subscription: &Value,
    label: &str,
    hash: &Value,
) -> Result<bool> {
    let header = rpc.call("chainHead_v1_header", json!([subscription, hash]));
    let Value::String(header) = header.await? else {
        return Ok(false);
    };
    let header = hex::decode(header.trim_start_matches("0x"))?;
    let (_parent, Compact(number)) = <([u8; 32], Compact<u64>)>::decode(&mut &header[..])
        .ok()
        .context("a malformed header")?;
    println!("{label} #{number} {}", text(hash));
    Ok(true)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
