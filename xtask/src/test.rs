//! `cargo xtask test`: every check, in stages.

use std::{process::ExitCode, time::Instant};

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::{
    adapters, autobahn, clients, hosts, http, interop, light_client, manual, native, package,
    portability, servers,
    shell::{self, cargo},
    sim, soak,
    tools::workspace::{self, WITH_DEV_FEATURES},
    wasm,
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
    /// Every crate's tests with all features, the manual's samples, and the tour.
    Native,
    /// The conformance suite and the tour, with the default features.
    Defaults,
    /// The wasm guest and its JavaScript host.
    Wasm,
    /// The conformance suite in each JavaScript runtime and browser.
    Hosts,
    /// The conformance suite on the simulator, and its example.
    Sim,
    /// smoldot end to end.
    LightClient,
    /// Connections to libp2p listeners that are not ours.
    Interop,
    /// TLS, proxies and Bitcoin's protocol, against servers that are not ours.
    Servers,
    /// The Autobahn WebSocket cases, and JSON-RPC against anvil.
    Autobahn,
    /// The jsonrpsee, hyper and libp2p adapters, against servers that are not ours.
    Adapters,
    /// The HTTP client in each JavaScript runtime and browser, and against nginx.
    Http,
    /// Other people's clients, unmodified, against their servers.
    Clients,
    /// The simulator's replays under `--cfg tokio_unstable`.
    TokioUnstable,
    /// A few seconds of the soak test, and the faults that it must find.
    Stress,
    /// The quick starts word for word, and the samples against anvil.
    Manual,
    /// The packages, used from outside the checkout, and each feature alone.
    Package,
    /// That the crates type-check for other systems, and the core for bare metal.
    Portability,
}

impl Stage {
    /// Each of these has a long build of its own.
    fn is_slow(self) -> bool {
        matches!(
            self,
            Self::Interop | Self::TokioUnstable | Self::Manual | Self::Package | Self::Portability
        )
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
            Stage::Native => native::test(),
            Stage::Defaults => native::test_default_features(),
            Stage::Wasm => wasm::test(),
            Stage::Hosts => hosts::test(),
            Stage::LightClient => light_client::test(),
            Stage::Sim => sim::test(),
            Stage::Interop => interop::test(),
            Stage::Servers => servers::test(),
            Stage::Autobahn => autobahn::test(),
            Stage::Adapters => adapters::test(),
            Stage::Http => http::test(),
            Stage::Clients => clients::test(),
            Stage::TokioUnstable => clients::test_tokio_unstable(),
            Stage::Portability => portability::test(),
            Stage::Stress => soak::test(),
            Stage::Manual => manual::test(),
            Stage::Package => package::test(),
        }
        .with_context(|| format!("stage {stage:?}"))?;
        eprintln!("stage {stage:?} passed in {} s", start.elapsed().as_secs());
    }
    Ok(ExitCode::SUCCESS)
}

fn lint() -> Result<()> {
    shell::run(&mut cargo("fmt --all --check"))?;
    shell::run(&mut workspace::cargo(
        "clippy",
        "--all-targets -- -D warnings",
    ))?;
    // With clippy's features, so that the dependencies are checked once for both.
    let targets = format!("--no-deps --lib --bins {WITH_DEV_FEATURES}");
    shell::run(workspace::cargo("doc", &targets).env("RUSTDOCFLAGS", "-D warnings"))
}
