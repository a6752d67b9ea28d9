//! `cargo xtask test`: every check, in stages.

use std::{process::ExitCode, time::Instant};

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::{
    adapters, autobahn, bench, conformance, fuzz, hosts, interop, light_client, package,
    portability, servers,
    shell::{self, cargo},
    sim, soak, wasm, webrtc,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only these stages.
    stages: Vec<Stage>,
    /// Run the slow stages, which are otherwise left out, and no others.
    #[arg(long, conflicts_with = "stages")]
    slow: bool,
    /// Run the slow stages too.
    #[arg(long, conflicts_with_all = ["stages", "slow"])]
    all: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Stage {
    /// rustfmt, clippy and rustdoc.
    Lint,
    /// The default crates' tests, and the tour.
    Native,
    /// Native WebRTC and WebTransport.
    Webrtc,
    /// The conformance suite on the native backends.
    Conformance,
    /// The wasm guest and its JavaScript host.
    Wasm,
    /// The conformance suite in each JavaScript runtime and browser.
    Hosts,
    /// The simulator, and its example.
    Sim,
    /// smoldot end to end, and on the simulator.
    LightClient,
    /// Connections to libp2p listeners that are not ours.
    Interop,
    /// TLS, proxies and Bitcoin's protocol, against servers that are not ours.
    Servers,
    /// The Autobahn WebSocket cases, and JSON-RPC against anvil.
    Autobahn,
    /// The jsonrpsee, hyper and libp2p adapters, against servers that are not ours.
    Adapters,
    /// A few seconds of the soak test, the faults that it must find, and the fuzz targets' checks.
    Stress,
    /// That the benchmark still compiles for wasm.
    Bench,
    /// The packages, used from outside the checkout, and each feature alone.
    Package,
    /// That the crates type-check for other systems, and the core for bare metal.
    Portability,
}

impl Stage {
    /// Each of these has a long build of its own.
    fn is_slow(self) -> bool {
        use Stage::{Adapters, Interop, Package, Portability};
        matches!(self, Interop | Adapters | Package | Portability)
    }
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let is_wanted = |stage: &Stage| args.all || stage.is_slow() == args.slow;
    let stages = match args.stages.as_slice() {
        [] => (Stage::value_variants().iter().copied().filter(is_wanted)).collect(),
        chosen => chosen.to_vec(),
    };
    for stage in stages {
        let start = Instant::now();
        match stage {
            Stage::Lint => lint(),
            Stage::Native => native(),
            Stage::Webrtc => webrtc::test(),
            Stage::Conformance => conformance::test(),
            Stage::Wasm => wasm::test(),
            Stage::Hosts => hosts::test(),
            Stage::LightClient => light_client::test(),
            Stage::Sim => sim::test(),
            Stage::Interop => interop::test(),
            Stage::Servers => servers::test(),
            Stage::Autobahn => autobahn::test(),
            Stage::Adapters => adapters::test(),
            Stage::Portability => portability::test(),
            Stage::Stress => soak::test().and_then(|()| fuzz::test()),
            Stage::Bench => bench::test(),
            Stage::Package => package::test(),
        }
        .with_context(|| format!("stage {stage:?}"))?;
        eprintln!("stage {stage:?} passed in {} s", start.elapsed().as_secs());
    }
    Ok(ExitCode::SUCCESS)
}

fn lint() -> Result<()> {
    shell::run(&mut cargo("fmt --all --check"))?;
    shell::run(&mut cargo(
        "clippy --workspace --all-targets --all-features -- -D warnings",
    ))?;
    shell::run(cargo("doc --workspace --all-features --no-deps").env("RUSTDOCFLAGS", "-D warnings"))
}

fn native() -> Result<()> {
    // Most of these tests spend their time waiting, so more threads than cores is faster.
    shell::run(&mut cargo(
        "test --features platform-core/multiaddr,platform-sockets/rustls -- --test-threads=8",
    ))?;
    shell::run(&mut cargo("run --example tour"))
}
