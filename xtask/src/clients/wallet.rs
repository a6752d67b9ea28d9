//! The example wallet: `cargo xtask wallet`, and its tests against anvil.

use std::{
    io,
    process::{Command, ExitCode},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};

use super::build_module;
use crate::{
    shell,
    tools::{self, Host, Loopback, Process, anvil::Anvil},
    wasm::{JS, esbuild},
};

const WEB: &str = "examples/wallet/web";
/// The first of anvil's accounts, which each begin with 10,000 ether.
const ACCOUNT: &str = "0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The port to serve the page on
    #[arg(long, default_value_t = 8000, value_parser = clap::value_parser!(u16).range(1..))]
    port: u16,
}

fn bundler(options: &str) -> Result<Command> {
    esbuild(&format!("{WEB}/page.ts --outdir={WEB}/dist {options}"))
}

fn build_page() -> Result<()> {
    build_module("wallet", &shell::root().join(WEB).join("dist"))?;
    shell::run(&mut bundler("")?)
}

pub(crate) fn serve(Args { port }: Args) -> Result<ExitCode> {
    build_page()?;
    // The server stops when its input closes, which is when this process ends.
    let serve = format!("--servedir={WEB} --serve=127.0.0.1:{port} --log-level=info");
    let mut server = Process::spawn(&mut bundler(&serve)?)?;
    let serving = server.wait_for_line(&format!("http://127.0.0.1:{port}"));
    serving.with_context(|| format!("cannot serve on port {port}; try --port"))?;

    let mut anvil = Anvil::start(&Loopback::host(), &["--block-time", "2"])?;
    let node = anvil.url("ws");
    println!("Open http://127.0.0.1:{port}/#node={node}&account={ACCOUNT}");
    println!("Or run: cargo run -p wallet -- {node} {ACCOUNT}");
    println!("Press Enter to kill the node, and Ctrl-C to end.");
    let mut is_up = true;
    for _ in io::stdin().lines().map_while(Result::ok) {
        if is_up {
            anvil.kill();
            println!("The node is down. Press Enter to start it, with a new chain.");
        } else {
            anvil.restart()?;
            println!("The node is up. Press Enter to kill it.");
        }
        is_up = !is_up;
    }
    // With no terminal, it serves until it is ended.
    while server.is_running() {
        thread::sleep(Duration::from_secs(1));
    }
    bail!("the page's server has ended\n{}", server.tail())
}

pub(super) fn test() -> Result<()> {
    build_page()?;
    // The types are generated, so the `wasm` stage cannot check them.
    let tsc = format!("exec --prefix {JS} --no -- tsc --project {WEB}");
    shell::run(&mut tools::npm(".", &tsc)?)?;
    shell::run(&mut tools::npm(
        JS,
        &format!("run --silent lint -- {WEB}/page.ts"),
    )?)?;
    let network = Loopback::new();
    command(&network).context("the wallet as a command")?;
    page(&network).context("the wallet as a page")
}

fn command(network: &Loopback) -> Result<()> {
    let program = tools::program("wallet")?;
    let mut anvil = Anvil::start(network, &["--block-time", "1"])?;
    let mut wallet = Process::spawn(network.command(program).args([&anvil.url("ws"), ACCOUNT]))?;
    wallet.wait_for_line("the node runs anvil/")?;
    wait_for_blocks(&mut wallet, 0)?;

    anvil.kill();
    wallet.wait_for_line("connection refused")?;
    let seen = wallet.lines().len();
    anvil.restart()?;
    wait_for_blocks(&mut wallet, seen)?;

    wallet.signal("INT")?;
    let status = wallet.wait_for_exit()?;
    let output = wallet.tail();
    let is_clean =
        output.contains("\nstopped\n") && output.ends_with("; 0 streams and 0 tasks left");
    ensure!(
        status.success() && is_clean,
        "{status} after Ctrl-C:\n{output}"
    );
    println!("wallet command: ok");
    Ok(())
}

/// Waits for two blocks after line `from`. The second can only have come from the subscription.
fn wait_for_blocks(wallet: &mut Process, from: usize) -> Result<()> {
    wallet.wait_for("two blocks", |wallet| {
        let is_block = |line: &String| line.starts_with("block ") && line.ends_with(": 10000 ETH");
        wallet
            .lines()
            .into_iter()
            .skip(from)
            .filter(is_block)
            .nth(1)
            .map(drop)
    })
}

fn page(network: &Loopback) -> Result<()> {
    let mut chromium = Host::Chromium.runner(network)?;
    let mut anvil = Anvil::start(network, &[])?;
    chromium.args([
        "examples/wallet/tests/page.test.js",
        &anvil.url("ws"),
        ACCOUNT,
    ]);
    let mut page = Process::spawn(&mut chromium)?;
    page.wait_for_line("kill the node")?;
    anvil.kill();
    page.wait_for_line("start the node")?;
    anvil.restart()?;
    let verdict = page.wait_for_line("wallet page: ok")?;
    ensure!(page.wait_for_exit()?.success(), "{}", page.tail());
    println!("{verdict}");
    Ok(())
}
