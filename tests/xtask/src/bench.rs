//! `cargo xtask bench`: runs the parts in tests/bench against one server.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    process::{Command, ExitCode, Stdio},
};

use anyhow::{Context, Result, ensure};

use crate::{
    shell,
    tools::{self, Host, Loopback},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Exit with 1 if a target is missed.
    #[arg(long)]
    check: bool,
    /// Measure only the work whose name holds this text, such as "wss" or "node tcp".
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: String,
    /// How many times each client does each work.
    #[arg(long, default_value_t = 11, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
}

pub(crate) fn run(mut args: Args) -> Result<ExitCode> {
    args.only.make_ascii_lowercase();
    shell::run(&mut shell::cargo("build --release --package bench --bins"))?;
    let module = tools::build_wasm("bench", "release")?;
    tools::build_js_host()?;
    let network = Loopback::new();
    let hosts = [
        Host::Node.runner(&network)?,
        Host::Chromium.runner(&network)?,
    ];
    let native = || network.command(shell::target_dir().join("release/bench-native"));

    // It stops when its standard input closes, which a drop does too.
    let mut server = native()
        .arg("serve")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut addresses = String::new();
    BufReader::new(server.stdout.take().context("no output")?).read_line(&mut addresses)?;
    ensure!(!addresses.is_empty(), "the server did not start");

    let path = shell::target_dir().join("bench.tsv");
    let samples = File::create(&path)?;
    let measure = |part: &mut Command| -> Result<()> {
        part.args([addresses.trim(), &args.rounds.to_string(), &args.only]);
        let status = part.stdout(samples.try_clone()?).status()?;
        ensure!(status.success(), "a measurement failed: {status}");
        Ok(())
    };
    measure(native().arg("measure"))?;
    for mut host in hosts {
        measure(
            host.args(["--timeout", "900", "tests/bench/bench.js"])
                .arg(&module),
        )?;
    }
    server.wait()?;
    ensure!(
        samples.metadata()?.len() > 0,
        "no work has `{}` in its name: try a transport, as in `wss download` or `node tcp`",
        args.only
    );

    let mut report = native();
    report.arg("report").arg(path).arg(&args.only);
    let met = report
        .args(args.check.then_some("--check"))
        .status()?
        .success();
    Ok(if met {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Keeps the wasm side compiling. The lint stage has the native side.
pub(crate) fn test() -> Result<()> {
    shell::run(&mut tools::wasm_cargo(
        "clippy --package bench --lib -- -D warnings",
    )?)
}
