//! Follows the development chain through subxt's RPC methods. The native program and the wasm
//! module share it.

use std::error::Error;

use adapter_subxt::{LightClient, SmoldotPlatform};
use parity_scale_codec::{Compact, Decode, Input};
use platform_core::Platform;
use primitive_types::H256;
use serde::Deserialize;
use subxt_rpcs::{
    ChainHeadRpcMethods, LegacyRpcMethods, RpcClient, RpcConfig,
    methods::chain_head::{
        FollowEvent, MethodResponse, StorageQuery, StorageQueryType, StorageResultType,
    },
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Its value differs in every block.
const KEY: &[u8] = b":slot";

enum Config {}

impl RpcConfig for Config {
    type Header = Header;
    type Hash = H256;
    type AccountId = H256;
}

/// The start of a header: SCALE from `chainHead`, and JSON from the legacy methods.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    parent_hash: H256,
    #[serde(deserialize_with = "hexadecimal")]
    number: u32,
}

impl Decode for Header {
    fn decode<I: Input>(input: &mut I) -> std::result::Result<Self, parity_scale_codec::Error> {
        let (parent_hash, Compact(number)) = <([u8; 32], Compact<u32>)>::decode(input)?;
        Ok(Self {
            parent_hash: H256(parent_hash),
            number,
        })
    }
}

fn hexadecimal<'a, D: serde::Deserializer<'a>>(input: D) -> std::result::Result<u32, D::Error> {
    let text = String::deserialize(input)?;
    u32::from_str_radix(text.trim_start_matches("0x"), 16).map_err(serde::de::Error::custom)
}

/// Gives a line `LABEL #NUMBER HASH VALUE` for each of `blocks` finalised blocks, by each set of methods.
pub(crate) async fn follow(platform: impl Platform, spec: &str, blocks: usize) -> Result<String> {
    let client = LightClient::relay_chain(SmoldotPlatform::new(platform), spec)?;
    let rpc = RpcClient::new(client);
    let (new, old) = (chain_head(rpc.clone(), blocks), legacy(rpc, blocks));
    let (new, old) = futures::future::try_join(new, old).await?;
    Ok([new, old].concat().join("\n"))
}

fn line(label: &str, number: u32, hash: H256, value: &[u8]) -> String {
    format!("{label} #{number} {hash:?} 0x{}", hex::encode(value))
}

async fn chain_head(rpc: RpcClient, blocks: usize) -> Result<Vec<String>> {
    let methods = ChainHeadRpcMethods::<Config>::new(rpc);
    let mut lines = Vec::new();
    // smoldot stops a subscription when it loses track, as it does after a warp sync.
    loop {
        let mut events = methods.chainhead_v1_follow(false).await?;
        let id = events.subscription_id().ok_or("no id")?.to_owned();
        // The block whose storage is being read. The run is too short to need any unpinned.
        let mut reading = None;
        while let Some(event) = events.next().await {
            match event? {
                FollowEvent::Finalized(finalized) if reading.is_none() => {
                    let hash = *finalized.finalized_block_hashes.last().ok_or("no block")?;
                    let Some(header) = methods.chainhead_v1_header(&id, hash).await? else {
                        continue;
                    };
                    let query = StorageQuery {
                        key: KEY,
                        query_type: StorageQueryType::Value,
                    };
                    let read = methods.chainhead_v1_storage(&id, hash, [query], None);
                    if let MethodResponse::Started(_) = read.await? {
                        reading = Some((header.number, hash));
                    }
                }
                FollowEvent::OperationStorageItems(mut found) => {
                    let (number, hash) = reading.ok_or("items that were not asked for")?;
                    let item = found.items.pop_front().ok_or("no item")?;
                    let StorageResultType::Value(value) = item.result else {
                        return Err("an item that is no value".into());
                    };
                    lines.push(line("chainHead", number, hash, &value.0));
                    if lines.len() == blocks {
                        return Ok(lines);
                    }
                }
                FollowEvent::OperationStorageDone(_) | FollowEvent::OperationInaccessible(_) => {
                    reading = None;
                }
                FollowEvent::OperationError(failure) => return Err(failure.error.into()),
                _ => {}
            }
        }
    }
}

async fn legacy(rpc: RpcClient, blocks: usize) -> Result<Vec<String>> {
    let methods = LegacyRpcMethods::<Config>::new(rpc);
    let mut headers = methods.chain_subscribe_finalized_heads().await?;
    let mut lines = Vec::new();
    // A header names only its parent's hash, and the chain prints no line for its genesis.
    let mut newest = 1;
    while lines.len() < blocks {
        let header = headers.next().await.ok_or("the subscription ended")??;
        // smoldot repeats the latest when it has lost track.
        if header.number > newest {
            newest = header.number;
            let hash = header.parent_hash;
            let value = methods.state_get_storage(KEY, Some(hash)).await?;
            let value = value.ok_or("no value")?;
            lines.push(line("legacy", header.number - 1, hash, &value));
        }
    }
    let version = methods.state_get_runtime_version(None).await?;
    lines.push(format!("runtime {}", version.other["specName"]));
    Ok(lines)
}
