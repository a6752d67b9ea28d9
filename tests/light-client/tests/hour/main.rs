//! Unmodified smoldot runs for a simulated hour, and gives the same trace twice.

mod nodes;

use std::{cell::RefCell, error::Error, iter, num::NonZero, time::Duration};

use adapter_smoldot::SmoldotPlatform;
use backend_sim::{Fault, Sim, Trace};
use platform_core::{
    Transport::{self, SecureWebSocket, Tcp, WebRtcDirect, WebSocket},
    prelude::*,
};
use serde_json::{Value, json};
use smoldot_light::{AddChainConfig, AddChainConfigJsonRpc, Client};

use crate::nodes::Manner::{self, Babbles, BabblesInNoise, Refuses, Stalls};

const MINUTE: Duration = Duration::from_secs(60);

/// Each id is that of a key whose bytes are all alike.
const NODES: [(Manner, Transport, &str); 8] = [
    (
        Refuses,
        Tcp,
        "12D3KooW9tHTtS3inCZiYykw4u5G4frbjVFqhkmJX12gSNCVeH3e",
    ),
    (
        Stalls,
        Tcp,
        "12D3KooW9xCm2jWjNVrwh51SWCQBMYdMyeU3NpT85QhLVkF6PcNM",
    ),
    (
        Babbles,
        Tcp,
        "12D3KooWA284B2yjxoAAqAFwwVj6eRQ8DogF3t8wdpMzZ8Hh8wh4",
    ),
    (
        BabblesInNoise,
        WebSocket,
        "12D3KooWA63MKLSkZ6TPyFWTNo41wJAtTxtSiwpmCE2ecWLHtH1m",
    ),
    (
        Stalls,
        SecureWebSocket,
        "12D3KooWA9xeTdum9Pkd7Lkxp6NwEAwei86eQ1WakdhJftNtdcLU",
    ),
    (
        Refuses,
        WebRtcDirect,
        "12D3KooWADswbwNmjh3rFS1UFPhrX3iQxHJr55CQK3MxjGRVNwfB",
    ),
    (
        Stalls,
        WebRtcDirect,
        "12D3KooWAHoEkEqnKzM5PXFygh2movVBCSX3k8tDsT2cneU68Gyt",
    ),
    (
        Babbles,
        WebRtcDirect,
        "12D3KooWAMiXtYJnvHeJXcWV7zMh6oFwSbjFRCa3RrhGr2WgscJb",
    ),
];

type Line = (Duration, String);

thread_local! {
    /// The run on this thread, and what smoldot has logged in it.
    static LOG: RefCell<Option<(Sim, Vec<Line>)>> = const { RefCell::new(None) };
}

/// Puts smoldot's log in the trace, so that the hash covers its decisions as well as its packets.
struct Notes;

impl log::Log for Notes {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        let line = record.args().to_string();
        LOG.with_borrow_mut(|log| {
            if let Some((sim, lines)) = log {
                sim.note(&line);
                lines.push((sim.now().since_origin(), line));
            }
        });
    }

    fn flush(&self) {}
}

/// Starts the nodes, and gives a chain spec that names them.
fn start_nodes(sim: &Sim) -> Result<String, Box<dyn Error>> {
    let (mut addresses, mut faults) = (Vec::new(), Vec::new());
    for (index, (manner, transport, id)) in NODES.into_iter().enumerate() {
        let node = sim.host(&format!("node{index}.example"))?;
        node.boot("node", move |host| nodes::run(host, transport, manner));
        let address = node.address(transport, nodes::PORT)?;
        addresses.push(address.with_peer_id(id.parse()?).to_string());
        faults.extend([Fault::black_hole, Fault::crash, Fault::reset].map(|fault| fault(&node)));
    }
    sim.scatter(&faults, 30, 50 * MINUTE, 2 * MINUTE);
    let hex = |bytes: &[u8]| format!("0x{}", hex::encode(bytes));
    let code = dev_chain::State::new([1; 32], 6000)?.code;
    let storage = json!({ "top": { hex(dev_chain::CODE_KEY): hex(&code) }, "childrenDefault": {} });
    let spec = json!({ "name": "Simulated", "id": "sim", "bootNodes": addresses, "genesis": { "raw": storage } });
    Ok(spec.to_string())
}

async fn an_hour(sim: Sim) -> Result<(), Box<dyn Error>> {
    LOG.set(Some((sim.clone(), Vec::new())));
    let host = sim.host("wallet")?;
    sim.schedule(&Fault::fail_look_ups(&host), 10 * MINUTE, 5 * MINUTE);
    sim.schedule(
        &Fault::clock_behind(&host, 90 * MINUTE),
        20 * MINUTE,
        5 * MINUTE,
    );
    let mut client = Client::new(SmoldotPlatform::new(host));
    let added = client.add_chain(AddChainConfig {
        specification: &start_nodes(&sim)?,
        json_rpc: AddChainConfigJsonRpc::Enabled {
            max_pending_requests: NonZero::<u32>::MIN,
            max_subscriptions: 0,
        },
        database_content: "",
        potential_relay_chains: iter::empty(),
        statement_protocol_config: None,
        user_data: (),
    })?;
    let mut responses = added.json_rpc_responses.ok_or("JSON-RPC is off")?;

    // It must stay responsive, and take none of these nodes for a peer.
    for minute in 1..=60 {
        sim.sleep(MINUTE).await;
        let request =
            json!({ "jsonrpc": "2.0", "id": minute, "method": "system_health", "params": [] });
        client.json_rpc_request(request.to_string(), added.chain_id)?;
        let response = sim.timeout(MINUTE, responses.next()).await?;
        let response: Value = serde_json::from_str(&response.ok_or("smoldot has stopped")?)?;
        assert_eq!(response["result"]["peers"], 0, "{response}");
    }

    let (_, lines) = LOG.take().ok_or("no log")?;
    for (manner, transport, id) in NODES {
        let is_dial = |line: &str| line.starts_with("connection-started") && line.contains(id);
        let dials: Vec<_> = lines.iter().filter(|(_, line)| is_dial(line)).collect();
        println!("{manner:?} on {transport}: {} dials", dials.len());
        let still_tries = dials.last().is_some_and(|(at, _)| *at > 50 * MINUTE);
        assert!(
            dials.len() > 10 && still_tries,
            "{manner:?} on {transport}: {:?}",
            dials.last()
        );
    }
    Ok(())
}

fn trace(seed: u64) -> Trace {
    backend_sim::run(seed, an_hour).unwrap()
}

#[test]
fn an_hour_against_bad_boot_nodes_gives_the_same_trace_twice() {
    log::set_logger(&Notes).unwrap();
    log::set_max_level(log::LevelFilter::Debug);
    let first = trace(1);
    assert!(first.elapsed() >= 60 * MINUTE);
    assert_ne!(trace(2).hash(), first.hash());
    assert_eq!(trace(1), first);
    println!("seed 1: {:016x}", first.hash());
}
