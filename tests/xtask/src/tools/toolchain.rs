//! A Rust toolchain that can build for wasm.

use std::{
    path::{Path, PathBuf},
    process::Command,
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
        Some(prefix) => {
            let bin = prefix.join("bin");
            let mut cargo = shell::command(bin.join("cargo"));
            cargo
                .args(arguments.split_whitespace())
                .env("PATH", install::path_with(&bin)?)
                .env_remove("CARGO");
            cargo
        }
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

/// Two toolchains in one folder would rebuild each other's build scripts and macros.
fn target_dir() -> PathBuf {
    shell::target_dir().join("wasm-toolchain")
}

/// The prefix of a second toolchain, or `None` if the usual one has the target.
fn fallback_toolchain() -> Result<Option<PathBuf>> {
    let libraries =
        output(shell::command("rustc").args(["--print", "target-libdir", "--target", TARGET]));
    if libraries.is_some_and(|folder| Path::new(&folder).exists()) {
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
