//! A module's life in a browser: the scripts in tests/wasm/hosts/life.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
};

use anyhow::{Result, anyhow};

use super::esbuild;
use crate::{
    shell,
    tools::{Host, Loopback, Peer},
};

const TESTS: &str = "tests/wasm/hosts/life";

/// Runs them, and `meanwhile` too: the extension's test spends over a minute waiting.
pub(super) fn test(probe: &Path, meanwhile: impl FnOnce() -> Result<()>) -> Result<()> {
    let network = Loopback::new();
    let runner = |host: Host| {
        let mut runner = host.runner(&network)?;
        runner.args(["--timeout", "600"]);
        anyhow::Ok(runner)
    };
    let mut extension = runner(Host::Chromium)?;
    let pages = [runner(Host::Chromium)?, runner(Host::Firefox)?];
    let peer = Peer::start(&network)?;
    extension
        .arg("--extension")
        .arg(build_extension(probe)?)
        .args([&format!("{TESTS}/extension.test.js"), peer.address("ws")?]);

    thread::scope(|scope| {
        let extension = scope.spawn(|| shell::run(&mut extension));
        for mut page in pages {
            shell::run(
                page.arg(format!("{TESTS}/life.test.js"))
                    .arg(probe)
                    .args([peer.address("ws")?, peer.address("webrtc")?]),
            )?;
        }
        meanwhile()?;
        let outcome = extension.join();
        outcome.map_err(|_| anyhow!("the extension's test panicked"))?
    })
}

fn build_extension(probe: &Path) -> Result<PathBuf> {
    let folder = shell::target_dir().join("extension");
    let source = shell::root().join(TESTS).join("extension");
    shell::run(
        esbuild("")?
            .args(["background.js", "content.js"].map(|name| source.join(name)))
            .arg(format!("--outdir={}", folder.display())),
    )?;
    fs::copy(source.join("manifest.json"), folder.join("manifest.json"))?;
    fs::copy(probe, folder.join("client.wasm"))?;
    Ok(folder)
}
