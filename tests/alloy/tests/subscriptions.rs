//! alloy's provider and its subscriptions, in the simulator and through partitions.

use std::{error::Error, time::Duration};

use alloy_provider::{Provider, RootProvider};
use alloy_pubsub::{ConnectionHandle, ConnectionInterface, PubSubConnect};
use alloy_rpc_client::ClientBuilder;
use alloy_transport::{TransportErrorKind, TransportResult};
use backend_sim::{Fault, Sim, SimPlatform, SimStream, run};
use platform_core::{
    Address, Clock, DialOptions, Messages, Platform, Stream, Transport, prelude::*,
};
use serde_json::{Value, json};
use tokio::time::timeout;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);
const BLOCK_SECONDS: u64 = 12;

/// alloy's WebSocket transport, on any platform.
struct Connect<P>(P, Address);

impl<P: Platform> PubSubConnect for Connect<P> {
    fn is_local(&self) -> bool {
        false
    }

    async fn connect(&self) -> TransportResult<ConnectionHandle> {
        let dial = self.0.connect_messages(&self.1, DialOptions::default());
        let socket = dial.await.map_err(TransportErrorKind::custom)?;
        let (handle, mut interface) = ConnectionHandle::new();
        tokio::spawn(async move {
            if relay(socket, &mut interface).await.is_err() {
                interface.close_with_error();
            }
        });
        Ok(handle)
    }
}

async fn relay(mut socket: Messages<impl Stream>, interface: &mut ConnectionInterface) -> Outcome {
    loop {
        tokio::select! {
            biased;
            request = interface.recv_from_frontend() => match request {
                Some(request) => socket.send(request.get()).await?,
                None => return Ok(()),
            },
            message = socket.receive() => {
                let message = message?.ok_or("the node has left")?;
                interface.send_to_frontend(serde_json::from_slice(message.as_bytes())?)?;
            }
        }
    }
}

fn tip(clock: &impl Clock) -> u64 {
    clock.now().since_origin().as_secs() / BLOCK_SECONDS
}

fn header(number: u64) -> Value {
    let zeros = |bytes: usize| format!("0x{}", "00".repeat(bytes));
    json!({
        "number": format!("{number:#x}"), "hash": format!("{number:#066x}"), "parentHash": zeros(32),
        "sha3Uncles": zeros(32), "stateRoot": zeros(32), "transactionsRoot": zeros(32),
        "receiptsRoot": zeros(32), "mixHash": zeros(32), "miner": zeros(20), "nonce": zeros(8),
        "logsBloom": zeros(256), "extraData": zeros(0), "difficulty": "0x0", "gasLimit": "0x0",
        "gasUsed": "0x0", "timestamp": "0x0",
    })
}

/// Answers `eth_blockNumber` and `eth_subscribe`.
async fn serve(node: SimPlatform, mut socket: Messages<SimStream>) -> Outcome {
    let mut told = None;
    loop {
        if let Ok(message) = node.timeout(SECOND, socket.receive()).await {
            let message = message?.ok_or("the client has left")?;
            let request: Value = serde_json::from_slice(message.as_bytes())?;
            let result = if request["method"] == "eth_subscribe" {
                told = Some(tip(&node));
                "0x1".into()
            } else {
                format!("{:#x}", tip(&node))
            };
            let reply = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
            socket.send(reply.to_string()).await?;
        }
        if let Some(told) = told.as_mut().filter(|told| **told < tip(&node)) {
            *told += 1;
            let params = json!({"subscription": "0x1", "result": header(*told)});
            let news = json!({"jsonrpc": "2.0", "method": "eth_subscription", "params": params});
            socket.send(news.to_string()).await?;
        }
    }
}

async fn follow_blocks(sim: Sim) -> Outcome {
    let (wallet, node) = (sim.host("wallet")?, sim.host("node")?);
    node.boot("listen", async |node| {
        let mut listener = node.listen(Transport::SecureWebSocket, 443).unwrap();
        while let Ok(socket) = listener.accept_messages().await {
            let serving = serve(node.clone(), socket);
            node.spawn("serve", async { drop(serving.await) });
        }
    });
    let partition = Fault::partition([&wallet], [&node]);
    let test = async {
        let connect = Connect(wallet.clone(), "wss://node".parse()?);
        let provider: RootProvider =
            RootProvider::new(ClientBuilder::default().pubsub(connect).await?);
        let mut blocks = provider.subscribe_blocks().await?;

        // Short partitions delay blocks, and lose none.
        sim.scatter(std::slice::from_ref(&partition), 3, MINUTE, 8 * SECOND);
        for number in 1..=6 {
            assert_eq!(blocks.recv().await?.number, number);
        }

        // After these, alloy must dial again, with its pauses on tokio's timers, and subscribe again.
        for fault in [partition.clone(), Fault::crash(&node)] {
            sim.schedule(&fault, Duration::ZERO, 2 * MINUTE);
            assert!(timeout(2 * MINUTE, blocks.recv()).await.is_err());
            let next = timeout(MINUTE, blocks.recv()).await??.number;
            assert_eq!(
                (next, provider.get_block_number().await?),
                (tip(&sim), tip(&sim))
            );
        }
        Ok(())
    };
    wallet.run_tokio(test).await?
}

#[test]
fn a_subscription_outlasts_partitions_and_a_crash_and_each_seed_replays() {
    for seed in 0..30 {
        assert_eq!(
            run(seed, follow_blocks).unwrap(),
            run(seed, follow_blocks).unwrap()
        );
    }
}
