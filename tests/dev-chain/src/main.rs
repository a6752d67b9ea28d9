//! A one-authority chain served over rust-libp2p, as a fixture for light clients.
//!
//! It speaks enough of Substrate's protocols for a light client to follow it, and shares no code
//! with smoldot or with this project's libraries. It is not a Substrate node: it runs no runtime,
//! takes no transactions and listens on loopback only.
//!
//! Standard output has one line for each event: `listening TRANSPORT ADDRESS`, `ready` once the
//! chain specs are written, and `authored #NUMBER HASH VALUE`, where the value is that of the
//! storage key `:slot`. Standard input takes one [`Command`] a line. The chain stops when it ends.

mod behaviour;
mod call_back;
mod chain;
mod gate;
mod gossip;
mod message;
mod node;
mod requests;
mod spec;

use std::{io, path::PathBuf, sync::Arc, thread, time::Duration};

use anyhow::{Result, anyhow};
use clap::{Parser, ValueEnum};
use tokio::sync::{broadcast, mpsc};

use crate::chain::{Chain, Signer};

#[derive(Parser)]
#[command(about)]
struct Args {
    /// Where to write a chain spec for each transport, and `ca.pem` for wss.
    directory: PathBuf,
    /// Begin with this many blocks already authored.
    #[arg(long, default_value_t = 0)]
    head_start: u32,
    /// Sign with a key other than the one in the chain spec.
    #[arg(long)]
    wrong_key: bool,
    /// Be unreachable until the `open` command.
    #[arg(long)]
    closed: bool,
    /// Ping each connection only at its start, so that it can be idle afterwards.
    #[arg(long)]
    ping_once: bool,
}

/// A line of standard input.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Command {
    /// Become reachable, after `--closed`.
    Open,
    /// End the present connections: TCP with an RST, WebRTC by closing it.
    Reset,
    /// Never again move a byte on the present connections. New ones work.
    Stall,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args = Args::parse();
    env_logger::init();
    let signer = if args.wrong_key {
        Signer::Impostor
    } else {
        Signer::Authority
    };
    let chain = Arc::new(Chain::new(signer, args.head_start)?);
    let commands = broadcast::Sender::new(16);
    let mut ping = libp2p::ping::Config::new();
    if args.ping_once {
        ping = ping.with_interval(Duration::from_secs(24 * 3600));
    }
    let node = node::Node::listen(chain.clone(), ping, &commands).await?;
    spec::write_all(&args.directory, &chain, &node)?;
    if !args.closed {
        commands.send(Command::Open)?;
        // The gates open before any client learns of them.
        tokio::task::yield_now().await;
    }
    for (transport, address) in &node.addresses {
        println!("listening {transport} {address}");
    }
    println!("ready");

    tokio::select! {
        never = chain.author() => match never {},
        never = node.run() => match never {},
        outcome = relay_commands(&commands) => outcome,
    }
}

async fn relay_commands(commands: &broadcast::Sender<Command>) -> Result<()> {
    let (sender, mut lines) = mpsc::channel(1);
    thread::spawn(move || {
        io::stdin()
            .lines()
            .try_for_each(|line| sender.blocking_send(line))
    });
    while let Some(line) = lines.recv().await {
        let command = Command::from_str(line?.trim(), false)
            .map_err(|error| anyhow!("{error}; the commands are open, reset and stall"))?;
        commands.send(command)?;
    }
    Ok(())
}
