//! Where each program comes from. `XTASK_NODE`, `XTASK_DENO` and so on name another one to use.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use anyhow::{Context, Result};

use super::install::{self, on_path, output, run_aside};
use crate::shell;

/// The oldest Node on `PATH` that the tests accept, and the one that is installed otherwise.
const OLDEST_NODE: u32 = 24;
const NODE: u32 = 26;

/// The oldest Node that backend-wasm/js/package.json allows.
const OLDEST_SUPPORTED_NODE: &str = "20.1.0";

// Exact, because the known deviations in docs/hosts.md are those of these versions.
const DENO: &str = "2.9.6";
const BUN: &str = "1.5.0";

const BINARYEN: &str = "121";
const CARGO_FUZZ: &str = "0.13.2";
const TWIGGY: &str = "0.8.0";
const WASM_PACK: &str = "0.14";

const JS_HOST: &str = "backend-wasm/js";

/// A recent Node, which is also first on the `PATH` of what it starts.
pub(crate) fn node() -> Result<Command> {
    beside_node(&node_path()?)
}

/// That Node's test runner, on the files that match `pattern`.
pub(crate) fn node_test(pattern: &str) -> Result<Command> {
    let mut node = node()?;
    node.args(["--test", "--test-timeout=600000", pattern]);
    Ok(node)
}

/// npm on that Node, in a folder of the checkout, with arguments separated by spaces.
pub(crate) fn npm(folder: impl AsRef<Path>, arguments: &str) -> Result<Command> {
    let mut npm = beside_node(Path::new("npm"))?;
    npm.current_dir(shell::root().join(folder))
        .args(arguments.split_whitespace())
        .env("npm_config_audit", "false")
        .env("npm_config_fund", "false")
        .env("npm_config_update_notifier", "false");
    Ok(npm)
}

/// Installs the locked packages of a folder of the checkout, unless they are there already.
pub(crate) fn npm_install(folder: impl AsRef<Path>) -> Result<()> {
    let folder = shell::root().join(folder);
    let _lock = install::lock("npm")?;
    let lockfile = folder.join("package-lock.json");
    let wanted =
        fs::read(&lockfile).with_context(|| format!("cannot read {}", lockfile.display()))?;
    let stamp = folder.join("node_modules/.installed");
    if fs::read(&stamp).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    run_aside(&mut npm(&folder, "ci")?)
        .with_context(|| format!("run `npm ci` in {}", folder.display()))?;
    fs::create_dir_all(folder.join("node_modules"))?;
    Ok(fs::write(stamp, wanted)?)
}

/// Compiles the JavaScript host into backend-wasm/js/dist. It does so once, since a test may be
/// reading those files.
pub(crate) fn build_js_host() -> Result<()> {
    static IS_BUILT: AtomicBool = AtomicBool::new(false);
    let _lock = install::lock("js-host")?;
    if !IS_BUILT.load(Relaxed) {
        npm_install(JS_HOST)?;
        run_aside(&mut npm(JS_HOST, "run --silent build")?)?;
        IS_BUILT.store(true, Relaxed);
    }
    Ok(())
}

/// Binaryen's optimiser.
pub(crate) fn wasm_opt() -> Result<Command> {
    chosen("XTASK_WASM_OPT", || {
        if let Some(found) = on_path(&["wasm-opt"]) {
            return Ok(found);
        }
        let package = format!("binaryen={BINARYEN}");
        install::conda(&format!("binaryen-{BINARYEN}"), &[&package])
            .map(|prefix| prefix.join("bin/wasm-opt"))
            .context("wasm-opt is not on PATH; run `cargo install wasm-opt`")
    })
    .map(shell::command)
}

/// The path of wasm-pack, to run it in a [`Loopback`](super::Loopback).
pub(crate) fn wasm_pack() -> Result<PathBuf> {
    chosen("XTASK_WASM_PACK", || {
        if let Some(found) = on_path(&["wasm-pack"]) {
            return Ok(found);
        }
        let package = format!("wasm-pack={WASM_PACK}");
        install::conda(&format!("wasm-pack-{WASM_PACK}"), &[&package])
            .map(|prefix| prefix.join("bin/wasm-pack"))
            .context("wasm-pack is not on PATH; run `cargo install wasm-pack`")
    })
}

/// The size profiler for wasm.
pub(crate) fn twiggy() -> Result<Command> {
    chosen("XTASK_TWIGGY", || from_crates("twiggy", TWIGGY)).map(shell::command)
}

/// The driver of the fuzz targets.
pub(crate) fn cargo_fuzz() -> Result<Command> {
    chosen("XTASK_CARGO_FUZZ", || from_crates("cargo-fuzz", CARGO_FUZZ)).map(shell::command)
}

/// The path of that Node, to run it in a [`Loopback`](super::Loopback).
pub(crate) fn node_path() -> Result<PathBuf> {
    chosen("XTASK_NODE", || {
        let recent = on_path(&["node"])
            .filter(|node| major_version(node).is_some_and(|major| major >= OLDEST_NODE));
        if let Some(found) = recent {
            return Ok(found);
        }
        install::conda(&format!("nodejs-{NODE}"), &[&format!("nodejs={NODE}")])
            .map(|prefix| prefix.join("bin/node"))
            .with_context(|| {
                format!(
                    "Node {OLDEST_NODE} or later is not on PATH; install it from nodejs.org, \
                     or run `nvm install {NODE}`"
                )
            })
    })
}

pub(super) fn oldest_node() -> Result<PathBuf> {
    chosen("XTASK_OLDEST_NODE", || {
        let package = format!("nodejs={OLDEST_SUPPORTED_NODE}");
        install::conda(&format!("nodejs-{OLDEST_SUPPORTED_NODE}"), &[&package])
            .map(|prefix| prefix.join("bin/node"))
            .with_context(|| format!("run `nvm install {OLDEST_SUPPORTED_NODE}`"))
    })
}

pub(super) fn deno() -> Result<PathBuf> {
    chosen("XTASK_DENO", || from_npm("deno", DENO))
}

pub(super) fn bun() -> Result<PathBuf> {
    chosen("XTASK_BUN", || from_npm("bun", BUN))
}

pub(super) fn chromium() -> Result<PathBuf> {
    chosen("XTASK_CHROMIUM", || {
        let names = ["chromium", "chromium-browser", "google-chrome"];
        install::apt(&names, "chromium")
    })
}

pub(super) fn firefox() -> Result<PathBuf> {
    chosen("XTASK_FIREFOX", || {
        install::apt(&["firefox-esr", "firefox"], "firefox-esr")
    })
}

/// Adds a certificate authority to a browser's profile.
pub(super) fn certutil() -> Result<PathBuf> {
    chosen("XTASK_CERTUTIL", || {
        install::apt(&["certutil"], "libnss3-tools")
    })
}

/// The program that `variable` names, or else the one that `find` gives.
pub(crate) fn chosen(variable: &str, find: impl FnOnce() -> Result<PathBuf>) -> Result<PathBuf> {
    match env::var_os(variable) {
        Some(program) => Ok(program.into()),
        None => find().with_context(|| format!("cannot get a program (or set {variable})")),
    }
}

fn major_version(node: &Path) -> Option<u32> {
    let version = output(shell::command(node).arg("--version"))?;
    version.strip_prefix('v')?.split('.').next()?.parse().ok()
}

fn beside_node(program: &Path) -> Result<Command> {
    let mut command = shell::command(program);
    if let Some(bin) = node_path()?.parent() {
        command.env("PATH", install::path_with(bin)?);
    }
    Ok(command)
}

/// A runtime from the npm package that its makers publish.
pub(crate) fn from_npm(name: &str, version: &str) -> Result<PathBuf> {
    let package = format!("{name}@{version}");
    install::once(&format!("{name}-{version}"), |folder| {
        run_aside(npm(".", "install --prefix")?.arg(folder).arg(&package))
    })
    .map(|prefix| prefix.join("node_modules/.bin").join(name))
    .with_context(|| format!("run `npm install --global {package}`"))
}

/// A program from `PATH`, or else built from its crate.
pub(crate) fn from_crates(name: &str, version: &str) -> Result<PathBuf> {
    if let Some(found) = on_path(&[name]) {
        return Ok(found);
    }
    let arguments = format!("install {name} --version {version} --locked --debug --root");
    install::once(&format!("{name}-{version}"), |folder| {
        // These run for seconds. A crate's own wish to optimise its dependencies would cost minutes.
        run_aside(shell::cargo(&arguments).arg(folder).args([
            "--config=profile.dev.debug=false",
            "--config=profile.dev.package.'*'.opt-level=0",
        ]))
    })
    .map(|prefix| prefix.join("bin").join(name))
    .with_context(|| format!("{name} is not on PATH; run `cargo install {name}`"))
}
