//! `cargo xtask light-client`, and the end-to-end tests of smoldot.

mod cases;
pub(crate) mod chain;
pub(crate) mod client;
mod suite;

use std::{
    fmt,
    fs::File,
    path::{self, PathBuf},
    process::{Command, ExitCode},
};

use anyhow::{Context, Result, bail};
use clap::ValueEnum;

use self::{
    chain::Chain,
    client::{Client, Job},
};
use crate::tools::Loopback;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where the client runs.
    #[arg(long, default_value = "native")]
    host: Host,
    /// How it reaches the development chain [default: tcp, and ws in Chromium].
    #[arg(long, conflicts_with = "chain_spec")]
    transport: Option<Transport>,
    /// Exit after this many finalised blocks.
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    blocks: u32,
    /// Follow this chain, through its boot nodes, in place of the development chain.
    #[arg(long, value_name = "FILE")]
    chain_spec: Option<PathBuf>,
    /// Let that chain's nodes have private and loopback addresses, as a local node does.
    #[arg(long, requires = "chain_spec")]
    allow_private: bool,
    /// How much of smoldot's log to show.
    #[arg(long, default_value = "warn", value_parser = ["off", "error", "warn", "info", "debug", "trace"])]
    log: String,
    /// Run the end-to-end cases whose name contains this, in place of the example.
    #[arg(long, value_name = "FILTER", exclusive = true)]
    test: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
pub(crate) enum Host {
    Native,
    Node,
    Chromium,
    /// A worker in Chromium, with the page's transports through the relay.
    ChromiumRelay,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Transport {
    Tcp,
    Ws,
    Wss,
    Webrtc,
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    if let Some(filter) = &args.test {
        return suite::run(filter).map(|()| ExitCode::SUCCESS);
    }
    let follow = |client: Client, network: &Loopback, spec: PathBuf, ca: Option<PathBuf>| {
        let job = Job {
            spec: &spec,
            ca: ca.as_deref(),
            allows_private: args.allow_private || args.chain_spec.is_none(),
            has_few_streams: false,
            blocks: args.blocks,
            storage_key: None,
            log: &args.log,
        };
        exit_code(client.follow(network, &job)?)
    };
    if let Some(spec) = &args.chain_spec {
        File::open(spec).with_context(|| format!("cannot read {}", spec.display()))?;
        let client = Client::build(args.host)?;
        return follow(client, &Loopback::host(), path::absolute(spec)?, None);
    }
    let transport = match (args.host, args.transport) {
        (Host::Chromium | Host::ChromiumRelay, Some(Transport::Tcp)) => {
            bail!("a browser has no TCP")
        }
        (Host::Node, Some(Transport::Webrtc)) => bail!("Node has no WebRTC"),
        (_, Some(chosen)) => chosen,
        (Host::Chromium | Host::ChromiumRelay, None) => Transport::Ws,
        (_, None) => Transport::Tcp,
    };
    let client = Client::build(args.host)?;
    let mut chain = Chain::start(&[])?;
    eprintln!("the chain is at {}", chain.address(transport)?);
    follow(
        client,
        &chain.network,
        chain.spec(transport),
        Some(chain.ca()),
    )
}

pub(crate) fn test() -> Result<()> {
    suite::run("")
}

fn exit_code(mut command: Command) -> Result<ExitCode> {
    let status = command.status().context("cannot start the client")?;
    Ok(if status.success() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
