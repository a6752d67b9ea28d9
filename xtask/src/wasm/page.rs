//! The example page: `cargo xtask web`, and its test.

use std::{fs, process::Stdio};

use anyhow::{Result, ensure};

use super::esbuild;
use crate::{
    shell,
    tools::{self, Host, Loopback, Peer},
};

const BUNDLE: &str = "examples/web/page.ts --outdir=examples/web/dist";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The port to serve on
    #[arg(long, default_value_t = 8000, value_parser = clap::value_parser!(u16).range(1..))]
    port: u16,
}

fn build() -> Result<()> {
    let module = tools::build_wasm("example-web", "wasm")?;
    tools::build_js_host()?;
    shell::run(&mut esbuild(BUNDLE)?)?;
    fs::copy(module, shell::root().join("examples/web/dist/client.wasm"))?;
    Ok(())
}

pub(super) fn serve(Args { port }: Args) -> Result<()> {
    build()?;
    let peer = Peer::start(&Loopback::host())?;
    let serve = format!("{BUNDLE} --servedir=examples/web --serve=127.0.0.1:{port}");
    let mut server = esbuild(&serve)?.stdin(Stdio::piped()).spawn()?;
    // The server stops when its input closes, which is now when this process ends.
    let _input = server.stdin.take();
    println!(
        "Open http://127.0.0.1:{port}/?address={}",
        peer.address("ws")?
    );
    ensure!(
        server.wait()?.success(),
        "cannot serve on port {port}; try --port"
    );
    Ok(())
}

pub(super) fn test() -> Result<()> {
    build()?;
    let network = Loopback::new();
    let mut chromium = Host::Chromium.runner(&network)?;
    let peer = Peer::start(&network)?;
    shell::run(
        chromium
            .args(["--timeout", "300", "examples/web/page.test.js"])
            .arg(peer.address("ws")?),
    )
}
