//! Rust toolchains for other targets than this machine.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

use super::install::{self, output, run_aside};
use crate::shell;

const TARGET: &str = "wasm32-unknown-unknown";

/// The version taken from conda-forge where rustup cannot add the target.
const FALLBACK: &str = "1.96.0";

/// Cargo for wasm, with arguments separated by spaces. The target is already chosen.
pub(crate) fn wasm_cargo(arguments: &str) -> Result<Command> {
    let mut cargo = match fallback_toolchain()? {
        None => shell::cargo(arguments),
        Some(prefix) => cargo_in(&prefix, arguments)?,
    };
    cargo
        .env("CARGO_BUILD_TARGET", TARGET)
        .env("CARGO_TARGET_DIR", target_dir());
    Ok(cargo)
}

/// Builds a package's library with a cargo profile, and returns the path of the module.
pub(crate) fn build_wasm(package: &str, profile: &str) -> Result<PathBuf> {
    run_aside(&mut wasm_cargo(&format!(
        "build --package {package} --lib --profile {profile}"
    ))?)?;
    let module = target_dir()
        .join(TARGET)
        .join(if profile == "dev" { "debug" } else { profile })
        .join(format!("{}.wasm", package.replace('-', "_")));
    ensure!(module.exists(), "{package} is not a cdylib");
    Ok(module)
}

/// Builds a program of tests/clients as a module. `options` are cargo's.
pub(crate) fn client_module(name: &str, options: &str) -> Result<PathBuf> {
    built_module(&mut wasm_cargo(&format!(
        "build --package clients --no-default-features --bin {name} {options}"
    ))?)
}

/// Runs a build for wasm, wherever its output goes, and returns the path of its module.
pub(crate) fn built_module(cargo: &mut Command) -> Result<PathBuf> {
    cargo.args(["--message-format", "json-render-diagnostics"]);
    let line = shell::describe(cargo);
    eprintln!("$ {line}");
    let messages = output(cargo.stderr(Stdio::inherit()));
    let messages = messages.with_context(|| format!("`{line}` failed"))?;
    let module = messages.split('"').rfind(|text| text.ends_with(".wasm"));
    Ok(module.context("cargo reported no module")?.into())
}

/// Two toolchains in one folder would rebuild each other's build scripts and macros.
fn target_dir() -> PathBuf {
    shell::target_dir().join("wasm-toolchain")
}

/// The prefix of a second toolchain, or `None` if the usual one has the target.
fn fallback_toolchain() -> Result<Option<PathBuf>> {
    if has_target(TARGET) {
        return Ok(None);
    }
    let name = format!("rust-{FALLBACK}");
    if install::installed(&name).is_none()
        && run_aside(shell::command("rustup").args(["target", "add", TARGET])).is_ok()
    {
        return Ok(None);
    }
    let packages = [
        &*format!("rust={FALLBACK}"),
        &*format!("rust-std-{TARGET}={FALLBACK}"),
    ];
    install::conda(&name, &packages)
        .map(Some)
        .with_context(|| format!("Rust has no wasm target; run `rustup target add {TARGET}`"))
}

/// A toolchain that can type-check for a set of targets.
pub(crate) enum CrossToolchain {
    /// The usual one, to which rustup has added them.
    Usual,
    /// conda-forge's, at this prefix. It has few targets, and the source of the standard library.
    Fallback(PathBuf),
}

/// The targets whose standard library conda-forge has ready.
const PREBUILT: [&str; 2] = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"];

impl CrossToolchain {
    pub(crate) fn install(targets: &[&str]) -> Result<Self> {
        let name = format!("rust-cross-{FALLBACK}");
        let add = || {
            run_aside(
                shell::command("rustup")
                    .args(["target", "add"])
                    .args(targets),
            )
        };
        if targets.iter().copied().all(has_target)
            || (install::installed(&name).is_none() && add().is_ok())
        {
            return Ok(Self::Usual);
        }
        let mut packages = vec![format!("rust={FALLBACK}"), format!("rust-src={FALLBACK}")];
        packages.extend(PREBUILT.map(|target| format!("rust-std-{target}={FALLBACK}")));
        install::conda(
            &name,
            &packages.iter().map(String::as_str).collect::<Vec<_>>(),
        )
        .map(Self::Fallback)
        .with_context(|| format!("run `rustup target add {}`", targets.join(" ")))
    }

    /// Cargo for `target`, whose standard library is made of `crates`, such as `core,alloc`.
    pub(crate) fn cargo(&self, arguments: &str, target: &str, crates: &str) -> Result<Command> {
        let arguments = format!("{arguments} --target {target}");
        let Self::Fallback(prefix) = self else {
            return Ok(shell::cargo(&arguments));
        };
        let mut cargo = cargo_in(prefix, &arguments)?;
        // For every target alike, since a change of this variable rebuilds the macros.
        cargo.env("RUSTC_BOOTSTRAP", "1").env(
            "CARGO_TARGET_DIR",
            shell::target_dir().join("cross-toolchain"),
        );
        if !PREBUILT.contains(&target) {
            cargo.arg(format!("-Zbuild-std={crates}"));
        }
        Ok(cargo)
    }
}

fn has_target(target: &str) -> bool {
    output(shell::command("rustc").args(["--print", "target-libdir", "--target", target]))
        .is_some_and(|folder| Path::new(&folder).exists())
}

/// The cargo of the toolchain at `prefix`.
fn cargo_in(prefix: &Path, arguments: &str) -> Result<Command> {
    let bin = prefix.join("bin");
    let mut cargo = shell::command(bin.join("cargo"));
    cargo
        .args(arguments.split_whitespace())
        .env("PATH", install::path_with(&bin)?)
        .env_remove("CARGO");
    Ok(cargo)
}
