//! The `clients` stage: other people's clients, unmodified, against their servers.

mod alloy;
mod electrum;
mod subxt;
pub(crate) mod wallet;

use std::{path::Path, process::ExitCode, time::Instant};

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::{
    package::bindgen,
    shell::{self, cargo},
    tools,
};

/// The modules that link alloy. They are built together, so that it is compiled once, with one set of features.
const ALLOY_MODULES: &str = "--lib -p alloy-checks -p wallet";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only these parts.
    parts: Vec<Part>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Part {
    /// The alloy adapter against anvil, natively and in Chromium.
    Alloy,
    /// The `electrum` example against ElectrumX.
    Electrum,
    /// The example wallet against anvil, as a command and as a page.
    Wallet,
    /// The subxt adapter against the development chain, natively and in Chromium.
    Subxt,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let parts = match args.parts.as_slice() {
        [] => Part::value_variants(),
        chosen => chosen,
    };
    for part in parts {
        let start = Instant::now();
        match part {
            Part::Alloy => alloy::test(),
            Part::Electrum => electrum::test(),
            Part::Wallet => wallet::test(),
            Part::Subxt => subxt::test(),
        }
        .with_context(|| format!("part {part:?}"))?;
        eprintln!("part {part:?} passed in {} s", start.elapsed().as_secs());
    }
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn test() -> Result<()> {
    run(Args { parts: Vec::new() }).map(drop)
}

/// The `tokio-unstable` stage.
pub(crate) fn test_tokio_unstable() -> Result<()> {
    // Other flags would have cargo build everything again, so they get a folder of their own.
    let mut seeded = cargo("test --package backend-sim --features tokio --test tokio --target-dir");
    seeded.arg(shell::target_dir().join("tokio-unstable"));
    shell::run(seeded.env("RUSTFLAGS", "--cfg tokio_unstable"))
}

/// Builds the JavaScript host and one of [`ALLOY_MODULES`], whose `app.js`, `app.d.ts` and `app_bg.wasm` go
/// in `folder`.
fn build_module(package: &str, folder: &Path) -> Result<()> {
    tools::build_js_host()?;
    let mut build = tools::wasm_cargo(&format!("build {ALLOY_MODULES}"))?;
    let name = format!("{}.wasm", package.replace('-', "_"));
    let module = tools::built_module(&mut build)?.with_file_name(name);
    bindgen::generate(&module, "web", folder)
}
