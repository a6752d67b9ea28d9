//! A search over seeds finds a bug in a small client that syncs headers through partitions.
//!
//! `cargo run --example simulate` shows the search, the replay, and the mended client.
//! `cargo run --example simulate -- --seed N` runs one seed, and prints the trace's hash last.

mod chain;
mod client;

use std::{env, error::Error, time::Duration};

use backend_sim::{Failure, Fault, Sim};
use platform_core::Transport;

use crate::client::OnTimeout;

const SEEDS: u64 = 50;
const MINUTE: Duration = Duration::from_secs(60);

/// The test: three honest nodes, four minutes with brief partitions, and a calm one.
async fn scenario(sim: Sim, on_timeout: OnTimeout) -> Result<(), Box<dyn Error>> {
    let wallet = sim.host("wallet")?;
    let (mut peers, mut faults) = (Vec::new(), Vec::new());
    for name in ["alice", "bob", "carol"] {
        let node = sim.host(name)?;
        node.boot("listen", chain::node);
        peers.push(node.address(Transport::Tcp, chain::PORT)?);
        faults.push(Fault::partition([&wallet], [&node]));
    }
    sim.scatter(&faults, 4, 4 * MINUTE, Duration::from_secs(6));

    let tip = client::sync(wallet, &peers, 5 * MINUTE, on_timeout).await?;
    match chain::headers(&sim)
        .skip_while(|header| *header != tip)
        .count()
    {
        1 | 2 => Ok(()),
        _ => Err(format!("the client ended at {tip:?}, far from the tip").into()),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    match &arguments[..] {
        [] => show_a_search(),
        [flag, seed] if flag == "--seed" => {
            let not_a_seed = |_| format!("--seed takes a whole number, not {seed}");
            Ok(run_one(seed.parse().map_err(not_a_seed)?)?)
        }
        _ => Err("usage: simulate [--seed N]".into()),
    }
}

fn show_a_search() -> Result<(), Box<dyn Error>> {
    let faulty = async |sim| scenario(sim, OnTimeout::KeepConnection).await;
    println!("Trying up to {SEEDS} seeds, each for five simulated minutes.\n");
    let failure = backend_sim::search(0..SEEDS, faulty)
        .err()
        .ok_or("no seed found the bug")?;
    println!("{failure}\n");

    let (seed, hash) = (failure.trace().seed(), failure.trace().hash());
    if backend_sim::run(seed, faulty) != Err(failure) {
        return Err("the replay was different".into());
    }
    println!("The replay of seed {seed} fails in the same way, with the same trace: {hash:016x}.");
    println!(
        "A reply came after its time-out, and was taken for the answer to the next request.\n"
    );

    backend_sim::search(0..SEEDS, async |sim| scenario(sim, OnTimeout::Redial).await)?;
    println!("The mended client, which dials again after a time-out, passes every seed.");
    Ok(())
}

fn run_one(seed: u64) -> Result<(), Failure> {
    let run = |on_timeout| backend_sim::run(seed, async |sim| scenario(sim, on_timeout).await);
    match run(OnTimeout::KeepConnection) {
        Ok(_) => println!("The faulty client passes seed {seed}."),
        Err(failure) => println!("The faulty client fails: {failure}\n"),
    }
    let trace = run(OnTimeout::Redial)?;
    println!("The mended client passes seed {seed}. Its trace's hash:");
    println!("{:016x}", trace.hash());
    Ok(())
}
