//! Follows a chain with unmodified smoldot-light, on the native backend.

mod follow;
mod rpc;
#[path = "../../subxt.rs"]
mod subxt;

use std::{fs, path::PathBuf, process::ExitCode};

use adapter_smoldot::SmoldotPlatform;
use anyhow::{Context, Result, anyhow};
use backend_async_std::AsyncStdPlatform;
use clap::Parser;
use futures::executor::block_on;
use platform_core::Policy;

#[derive(Parser)]
#[command(about = "Follows a chain with smoldot, on the native backend.")]
struct Args {
    /// The chain spec.
    spec: PathBuf,
    /// Exit after this many finalised blocks.
    #[arg(long, default_value_t = 3)]
    blocks: u32,
    /// Read this storage key, in hexadecimal, before exiting.
    #[arg(long)]
    storage: Option<String>,
    /// Go through subxt's RPC methods, and read the development chain's `:slot` in each block.
    #[arg(long, conflicts_with = "storage")]
    subxt: bool,
    /// Also trust these PEM roots for wss.
    #[arg(long)]
    ca: Option<PathBuf>,
    /// Also dial private and loopback addresses, as a local node needs.
    #[arg(long)]
    allow_private: bool,
    /// How much of smoldot's log to show.
    #[arg(long, default_value = "warn")]
    log: log::LevelFilter,
}

fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: Args) -> Result<()> {
    env_logger::Builder::new().filter_level(args.log).init();
    let read = |path: &PathBuf| {
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
    };
    let mut builder = AsyncStdPlatform::builder();
    // smoldot dials what peers advertise, and a hostile one can name this machine or its network.
    if !args.allow_private {
        builder = builder.policy(Policy::default().refuse_private());
    }
    if let Some(ca) = &args.ca {
        builder = builder.add_roots_pem(read(ca)?.as_bytes())?;
    }

    let (platform, spec) = (builder.build(), read(&args.spec)?);
    if args.subxt {
        let lines = block_on(subxt::follow(platform, &spec, args.blocks as usize));
        println!("{}", lines.map_err(|error| anyhow!("{error}"))?);
        return Ok(());
    }

    let client = smoldot_light::Client::new(SmoldotPlatform::new(platform));
    let rpc = rpc::Rpc::add_chain(client, &spec)
        .with_context(|| format!("invalid chain spec {}", args.spec.display()))?;
    block_on(follow::follow(rpc, args.blocks, args.storage.as_deref()))
}
