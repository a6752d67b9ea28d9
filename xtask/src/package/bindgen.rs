//! The application of tests/packaging/bindgen, built with wasm-pack and wasm-bindgen.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use crate::{
    shell,
    tools::{self, Loopback},
};

/// Puts wasm-pack's output for each target in `TARGET/pkg` under `folder`.
pub(super) fn pack(folder: &Path, network: &Loopback) -> Result<()> {
    let generator = generator()?;
    let (wasm_pack, cargo) = (tools::wasm_pack()?, tools::wasm_cargo("")?);
    // wasm-pack runs without a network, since it would look for updates of itself.
    shell::run(&mut shell::cargo("fetch --quiet"))?;
    let inherited = env::var_os("PATH");
    let path = cargo.get_envs().find(|(name, _)| *name == "PATH");
    let path = path.and_then(|(_, value)| value).or(inherited.as_deref());
    let path = env::split_paths(path.context("PATH is not set")?);
    let path = env::join_paths(
        generator
            .parent()
            .map(PathBuf::from)
            .into_iter()
            .chain(path),
    )?;

    for target in ["web", "bundler", "nodejs"] {
        let mut pack = network.command(&wasm_pack);
        copy_environment(&cargo, &mut pack);
        shell::run(
            pack.env("PATH", &path)
                .env("CARGO_NET_OFFLINE", "true")
                .args("--quiet build tests/packaging/bindgen --dev --mode no-install".split(' '))
                .args(["--target", target, "--out-name", "app", "--out-dir"])
                .arg(folder.join(target).join("pkg")),
        )?;
    }
    Ok(())
}

/// Writes `app.js` and `app_bg.wasm` for one of wasm-bindgen's targets.
pub(crate) fn generate(module: &Path, target: &str, folder: &Path) -> Result<()> {
    shell::run(
        shell::command(generator()?)
            .arg(module)
            .args(["--target", target])
            .args("--typescript --out-name app --out-dir".split(' '))
            .arg(folder),
    )
}

/// The path of a program named `wasm-bindgen`. rustc refuses that name for the example itself.
fn generator() -> Result<PathBuf> {
    let folder = shell::target_dir().join("glue");
    let program = folder.join("wasm-bindgen");
    fs::create_dir_all(folder)?;
    fs::copy(tools::example("glue")?, &program)?;
    Ok(program)
}

fn copy_environment(from: &Command, to: &mut Command) {
    for (name, value) in from.get_envs() {
        match value {
            Some(value) => to.env(name, value),
            None => to.env_remove(name),
        };
    }
}
