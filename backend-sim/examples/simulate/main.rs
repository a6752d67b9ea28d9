//! The stock mix of faults finds five bugs in a small client that follows a chain.
//!
//! `cargo run --example simulate` shows each search, and then the mended client.
//! `cargo run --example simulate -- --seed N` runs one seed, and prints the trace's hash last.

mod chain;
mod client;

use std::{collections::VecDeque, env, error::Error, time::Duration};

use backend_sim::{Failure, FailureKind, Sim};
use platform_core::{Transport, prelude::*};

use crate::client::{Bug, Client};

const SEEDS_FOR_A_BUG: u64 = 300;
const SEEDS_WHEN_MENDED: u64 = 1000;
const STORM: Duration = Duration::from_secs(120);
/// The time that the client has to catch up, once every fault is healed.
const CALM: Duration = Duration::from_secs(30);

/// The test: three honest nodes, two minutes of faults, and half a minute to recover.
async fn scenario(sim: Sim, bug: Option<Bug>, has_faults: bool) -> Result<(), Box<dyn Error>> {
    let mut client = Client::new(sim.host("wallet")?, bug);
    let mut peers = VecDeque::new();
    for name in ["alice", "bob", "carol"] {
        let node = sim.host(name)?;
        node.boot("listen", chain::node);
        peers.push_back(node.address(Transport::Tcp, chain::PORT)?);
    }
    if has_faults {
        sim.mix_faults(STORM);
    }

    if let Ok(why) = sim.timeout(STORM + CALM, client.follow(peers)).await {
        return Err(why.into());
    }
    let (ours, tip) = (client.tip, chain::tip(&sim));
    if ours + 1 < tip {
        return Err(format!("the client is stuck at block {ours} of {tip}").into());
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    match &arguments[..] {
        [] => show_the_searches(),
        [flag, seed] if flag == "--seed" => {
            let not_a_seed = |_| format!("--seed takes a whole number, not {seed}");
            Ok(run_one(seed.parse().map_err(not_a_seed)?)?)
        }
        _ => Err("usage: simulate [--seed N]".into()),
    }
}

fn show_the_searches() -> Result<(), Box<dyn Error>> {
    for (bug, description) in Bug::ALL {
        backend_sim::run(0, async |sim| scenario(sim, Some(bug), false).await)?;
        println!("A client passes on a good network, though {description}.");
        let faulty = async |sim| scenario(sim, Some(bug), true).await;
        let Err(failure) = backend_sim::search(0..SEEDS_FOR_A_BUG, faulty) else {
            return Err(format!("no seed found that {description}").into());
        };
        if failure.kind() == FailureKind::Unrepeatable {
            return Err(failure.into());
        }
        println!("With faults, {failure}\n");
    }
    let mended = async |sim| scenario(sim, None, true).await;
    backend_sim::search(0..SEEDS_WHEN_MENDED, mended)?;
    println!("The mended client passes {SEEDS_WHEN_MENDED} seeds.");
    Ok(())
}

fn run_one(seed: u64) -> Result<(), Failure> {
    let run = |bug| backend_sim::run(seed, async |sim| scenario(sim, bug, true).await);
    for (bug, description) in Bug::ALL {
        match run(Some(bug)) {
            Ok(_) => println!("Seed {seed} does not find that {description}."),
            Err(failure) => println!(
                "Seed {seed} finds that {description}: {}",
                failure.message()
            ),
        }
    }
    let trace = run(None)?;
    println!("The mended client passes seed {seed}. Its trace's hash:");
    println!("{:016x}", trace.hash());
    Ok(())
}
