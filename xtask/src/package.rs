//! `cargo xtask package`: builds the packages, and uses them from outside the checkout.

mod app;
pub(crate) mod artifacts;
pub(crate) mod bindgen;
mod consumer;
mod features;
pub(crate) mod scratch;

use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};

use self::{app::App, consumer::Consumer, scratch::Scratch};
use crate::{
    shell,
    tools::{Loopback, Peer},
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What the client sends, and the peer sends back.
const GREETING: &str = "hello from outside";

#[derive(clap::Args, Default)]
pub(crate) struct Args {
    /// Only build the packages
    #[arg(long)]
    no_verify: bool,
    /// Check only what JavaScript projects use, which builds no native client
    #[arg(long, conflicts_with = "no_verify")]
    web: bool,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let scratch = Scratch::new()?;
    let repository = artifacts::snapshot(&scratch)?;
    let libraries = artifacts::libraries()?;
    let crates = artifacts::crates(&libraries)?;
    let tarball = artifacts::tarball(&scratch, &repository)?;

    if !args.no_verify {
        let unpacked = artifacts::unpack(&scratch, &libraries)?;
        for library in &unpacked {
            artifacts::check_licences(&library.folder)?;
        }
        let app = App::install(&scratch, &tarball)?;
        let network = Loopback::new();
        let peer = Peer::start(&network)?;

        let packaged = Consumer::of_crates(&scratch, &unpacked)?;
        for consumer in [
            &packaged,
            &Consumer::of_git(&scratch, &libraries, &repository)?,
        ] {
            if !args.web {
                consumer.run_natively(&network, &peer)?;
            }
            app.run_in_node(&consumer.build_wasm()?, &network, &peer)?;
        }
        app.run_with_bindgen(&network, &peer)?;
        app.run_with_getrandom(&network)?;
        app.check_types()?;
        app.run_in_chromium(&network, &peer)?;
        if !args.web {
            packaged.check_without_std()?;
            packaged.check_every_library()?;
            features::check(&unpacked)?;
        }
    }
    for file in crates.iter().chain([&tarball]) {
        println!("{}", file.display());
    }
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn test() -> Result<()> {
    run(Args::default()).map(drop)
}

/// What a command prints, which must succeed.
fn output(command: &mut Command) -> Result<String> {
    let line = shell::describe(command);
    eprintln!("$ {line}");
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start `{line}`"))?;
    let printed = String::from_utf8(output.stdout)?;
    ensure!(output.status.success(), "`{line}` failed:\n{printed}");
    Ok(printed)
}

/// Runs a client, which must print the echo of the greeting `times` times.
fn expect_echo(client: &mut Command, address: &str, times: usize) -> Result<()> {
    let printed = output(client.args([address, GREETING]))?;
    ensure!(
        printed == format!("{GREETING}\n").repeat(times),
        "the client printed {printed:?}"
    );
    Ok(())
}

fn read(path: &str) -> Result<String> {
    std::fs::read_to_string(shell::root().join(path)).with_context(|| format!("cannot read {path}"))
}
