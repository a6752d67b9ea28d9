//! `cargo xtask dial-wasm`.

use std::{env, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::{
    shell,
    tools::{self, Host},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The JavaScript runtime
    #[arg(long, default_value = "node")]
    host: Runtime,
    /// Also trust the root certificates in this PEM file
    #[arg(long, value_name = "FILE")]
    ca: Vec<PathBuf>,
    /// Give up the connect after this long [default: 20]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    timeout: Option<f64>,
    /// Once the input has ended, close after this much silence
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    linger: Option<f64>,
    /// Send this header in the WebSocket upgrade. It can be repeated
    #[arg(long, value_name = "'Name: value'")]
    header: Vec<String>,
    /// Offer this WebSocket subprotocol. It can be repeated
    #[arg(long, value_name = "NAME")]
    subprotocol: Vec<String>,
    /// Send each line as one WebSocket text message, and print each message as a line
    #[arg(long)]
    messages: bool,
    /// Refused, since no JavaScript host can use a proxy
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// Trust only the certificate with this SHA-256 hash, in place of any roots
    #[arg(long, value_name = "SHA256_HEX")]
    pin: Option<String>,
    /// Probe the peer after this much silence, and give it as long again to answer
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    keep_alive: Option<f64>,
    /// A multiaddress such as /ip4/127.0.0.1/tcp/30333, or a URL of tcp, tls, ws or wss
    address: String,
}

#[derive(Clone, Copy, ValueEnum)]
enum Runtime {
    Node,
    Deno,
    Bun,
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse().ok();
    number
        .filter(|&number| Duration::try_from_secs_f64(number).is_ok())
        .ok_or("expected a number of seconds, such as 5 or 0.5")
}

fn build() -> Result<PathBuf> {
    tools::built_module(&mut tools::wasm_cargo(
        "build --package platform-examples --example dial_wasm --profile wasm",
    )?)
}

pub(super) fn run(args: Args) -> Result<ExitCode> {
    let module = build()?;
    tools::build_js_host()?;
    let (host, flags) = match args.host {
        Runtime::Node => (Host::Node, ""),
        Runtime::Deno => (
            Host::Deno,
            "run --quiet --no-config --no-lock --node-modules-dir=manual --allow-all",
        ),
        Runtime::Bun => (Host::Bun, "--no-install"),
    };
    let status = shell::command(host.program()?)
        // A path after `--ca` is relative to where the user is.
        .current_dir(env::current_dir()?)
        .env("DENO_NO_UPDATE_CHECK", "1")
        .env("DO_NOT_TRACK", "1")
        .args(flags.split_whitespace())
        .arg(shell::root().join("examples/dial-wasm/dial.ts"))
        .args(
            args.header
                .iter()
                .map(|header| format!("--header={header}")),
        )
        .args(
            args.subprotocol
                .iter()
                .map(|name| format!("--subprotocol={name}")),
        )
        .args(args.messages.then_some("--messages"))
        .args(args.proxy.map(|url| format!("--proxy={url}")))
        .args(args.pin.map(|hex| format!("--pin={hex}")))
        .args(args.keep_alive.map(|time| format!("--keep-alive={time}")))
        .args(args.timeout.map(|seconds| format!("--timeout={seconds}")))
        .args(args.linger.map(|seconds| format!("--linger={seconds}")))
        .args(
            args.ca
                .iter()
                .map(|file| format!("--ca={}", file.display())),
        )
        .arg(format!("--address={}", args.address))
        .arg(module)
        .status()
        .with_context(|| format!("cannot start {host}"))?;
    let code = status
        .code()
        .with_context(|| format!("{host} ended with {status}"))?;
    Ok(u8::try_from(code).unwrap_or(1).into())
}

pub(super) fn test() -> Result<()> {
    // Built and installed here, so that no test's time limit covers that.
    build()?;
    Host::Deno.program()?;
    Host::Bun.program()?;
    let peer = tools::Peer::start(&tools::Loopback::host())?;
    shell::run(
        super::node_test("examples/dial-wasm/dial.test.js")?
            .env("XTASK", env::current_exe()?)
            .env("PEER_CA", &peer.authority)
            .env("PEER_TCP", peer.address("tcp")?)
            .env("PEER_TLS", peer.address("tls")?)
            .env("PEER_WSS", peer.address("wss")?),
    )
}
