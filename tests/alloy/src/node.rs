//! An Ethereum node for the simulator. Its chain is a function of the time, so a test knows the truth.

use std::{error::Error, time::Duration};

use alloy_primitives::{Address, B256, U256, keccak256};
use backend_sim::{SetupError, Sim, SimPlatform, SimStream};
use platform_core::{Clock, Instant, Messages, Transport, prelude::*};
use platform_http::{
    Bytes,
    http::{Request, Response, header},
};
use serde_json::{Value, json};

/// Where it serves WebSocket.
pub const WS: &str = "wss://node";
/// Where it serves HTTP, to any origin.
pub const HTTP: &str = "https://node:8545";
const WS_PORT: u16 = 443;
const HTTP_PORT: u16 = 8545;

/// Its answer to `eth_chainId`.
pub const CHAIN_ID: u64 = 1337;
/// Its answer to `web3_clientVersion`.
pub const SOFTWARE: &str = "simulated/v1";
/// The time between two blocks.
pub const BLOCK_TIME: Duration = Duration::from_secs(12);

const SUBSCRIPTION: &str = "0x1";
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;

/// The height of the newest block.
pub fn tip(clock: &impl Clock) -> u64 {
    clock.now().since_origin().as_secs() / BLOCK_TIME.as_secs()
}

/// The hash of the block at `height`.
pub fn hash(height: u64) -> B256 {
    keccak256(height.to_be_bytes())
}

/// In wei. It differs for each account, and at each block.
pub fn balance(account: Address, height: u64) -> U256 {
    U256::from_be_slice(account.as_slice()) + U256::from(height)
}

/// Adds the host `node`, which serves [`WS`] and [`HTTP`], and does so again after a crash.
pub fn start(sim: &Sim) -> Result<SimPlatform, SetupError> {
    let host = sim.host("node")?;
    host.boot("listen", async |node| {
        let clock = node.clone();
        let handler = move |request| std::future::ready(serve_http(&request, tip(&clock)));
        platform_http::sim::serve(&node, Transport::Tls, HTTP_PORT, handler).unwrap();
        let mut listener = node.listen(Transport::SecureWebSocket, WS_PORT).unwrap();
        while let Ok(socket) = listener.accept_messages().await {
            let serving = serve_socket(node.clone(), socket);
            // A client that goes away is no failure of the node's.
            node.spawn("serve", async { drop(serving.await) });
        }
    });
    Ok(host)
}

fn serve_http(request: &Request<Bytes>, tip: u64) -> Response<String> {
    // A CORS preflight has no body.
    let body = match serde_json::from_slice(request.body()) {
        Ok(calls) => answer(&calls, tip).to_string(),
        Err(_) => String::new(),
    };
    let reply = Response::builder()
        .header(header::CONTENT_TYPE, "application/json")
        .header(header::ACCESS_CONTROL_ALLOW_ORIGIN, "*")
        .header(header::ACCESS_CONTROL_ALLOW_HEADERS, "content-type");
    reply.body(body).unwrap()
}

async fn serve_socket(
    node: SimPlatform,
    mut socket: Messages<SimStream>,
) -> Result<(), Box<dyn Error + Send + Sync>> {
    // While there is a subscription, the next block to announce.
    let mut next: Option<u64> = None;
    loop {
        let due = next.map_or(Duration::MAX, |height| {
            Duration::from_secs(BLOCK_TIME.as_secs() * height)
        });
        if let Ok(message) = node
            .timeout_at(Instant::from_origin(due), socket.receive())
            .await
        {
            let message = message?.ok_or("the client has left")?;
            let call: Value = serde_json::from_slice(message.as_bytes())?;
            let reply = if call["method"] == "eth_subscribe" && call["params"][0] == "newHeads" {
                next = Some(tip(&node) + 1);
                success(&call, json!(SUBSCRIPTION))
            } else if call["method"] == "eth_unsubscribe" {
                success(&call, json!(next.take().is_some()))
            } else {
                answer(&call, tip(&node))
            };
            socket.send(reply.to_string()).await?;
        }
        if let Some(height) = next.filter(|&height| height <= tip(&node)) {
            let params = json!({"subscription": SUBSCRIPTION, "result": block(height)});
            let note = json!({"jsonrpc": "2.0", "method": "eth_subscription", "params": params});
            socket.send(note.to_string()).await?;
            next = Some(height + 1);
        }
    }
}

/// Answers a call, or a batch of them.
fn answer(call: &Value, tip: u64) -> Value {
    if let Some(batch) = call.as_array() {
        return batch.iter().map(|call| answer(call, tip)).collect();
    }
    let params = &call["params"];
    let result = match call["method"].as_str().unwrap_or_default() {
        "web3_clientVersion" => Some(json!(SOFTWARE)),
        "eth_chainId" => Some(json!(format!("{CHAIN_ID:#x}"))),
        "eth_blockNumber" => Some(json!(format!("{tip:#x}"))),
        "eth_getBlockByNumber" => height_of(&params[0], tip).map(block),
        "eth_getBalance" => {
            let account = params[0].as_str().and_then(|text| text.parse().ok());
            let asked = account.zip(height_of(&params[1], tip));
            asked.map(|(account, height)| json!(format!("{:#x}", balance(account, height))))
        }
        _ => return failure(call, METHOD_NOT_FOUND, "the method does not exist"),
    };
    match result {
        Some(result) => success(call, result),
        None => failure(call, INVALID_PARAMS, "no such block or account"),
    }
}

fn success(call: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": call["id"], "result": result})
}

fn failure(call: &Value, code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": call["id"], "error": {"code": code, "message": message}})
}

/// Reads `latest`, a number or a hash (EIP-1898).
fn height_of(block: &Value, tip: u64) -> Option<u64> {
    let text = block.get("blockHash").unwrap_or(block).as_str()?;
    if text == "latest" {
        return Some(tip);
    }
    if let Ok(wanted) = text.parse::<B256>() {
        return (0..=tip).rev().find(|&height| hash(height) == wanted);
    }
    let height = u64::from_str_radix(text.strip_prefix("0x")?, 16).ok()?;
    (height <= tip).then_some(height)
}

/// A block with no transactions, which also reads as its header.
fn block(height: u64) -> Value {
    let zeros = |bytes: usize| format!("0x{}", "00".repeat(bytes));
    let parent = height.checked_sub(1).map_or(B256::ZERO, hash);
    json!({
        "number": format!("{height:#x}"), "hash": hash(height).to_string(), "parentHash": parent.to_string(),
        "sha3Uncles": zeros(32), "stateRoot": zeros(32), "transactionsRoot": zeros(32),
        "receiptsRoot": zeros(32), "mixHash": zeros(32), "miner": zeros(20), "nonce": zeros(8),
        "logsBloom": zeros(256), "extraData": zeros(0), "difficulty": "0x0", "gasLimit": "0x0",
        "gasUsed": "0x0", "timestamp": "0x0", "transactions": [], "uncles": [],
    })
}
