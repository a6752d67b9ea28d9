//! The `portability` stage: the crates type-check for systems that the tests do not run on.

use std::fs;

use anyhow::{Context, Result};

use crate::{shell, tools::CrossToolchain};

const SYSTEMS: [&str; 4] = [
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
    "aarch64-linux-android",
    "aarch64-apple-ios",
];

/// The second has no atomic compare-and-swap, and so no `Arc`.
const BARE_METAL: [&str; 2] = ["thumbv7em-none-eabihf", "thumbv6m-none-eabi"];

pub(crate) fn test() -> Result<()> {
    let toolchain = CrossToolchain::install(&[&SYSTEMS[..], &BARE_METAL].concat())?;
    for target in BARE_METAL {
        let build = "build -p platform-core -p platform-proto --no-default-features";
        shell::run(&mut toolchain.cargo(build, target, "core,alloc")?)?;
    }
    let lockfile = fs::read_to_string(shell::root().join("Cargo.lock"))?;
    let ring = locked_version(&lockfile, "ring")?;
    let aws_lc = locked_version(&lockfile, "aws-lc-sys")?;
    for target in SYSTEMS {
        let check = "check -p backend-async-std -p backend-tokio --all-features";
        let mut cargo = toolchain.cargo(check, target, "std")?;
        // These two build scripts need each system's C compiler and SDK, and a type check needs
        // none of their C. Cargo skips a script whose output is given under its `links` name.
        // aws-lc has no bindings ready for iOS.
        let bindings = target.replace("ios", "darwin").replace('-', "_");
        for output in [
            format!("ring_core_{ring}_.rustc-cfg=[]"),
            format!("aws_lc_{aws_lc}.rustc-cfg=['{bindings}']"),
            format!("aws_lc_{aws_lc}.include=''"),
        ] {
            cargo.args(["--config", &format!("target.{target}.{output}")]);
        }
        shell::run(&mut cargo)?;
    }
    Ok(())
}

/// A package's version as it is in a `links` name: with `_` for each dot.
fn locked_version(lockfile: &str, package: &str) -> Result<String> {
    lockfile
        .split_once(&format!("name = \"{package}\"\nversion = \""))
        .and_then(|(_, rest)| Some(rest.split_once('"')?.0.replace('.', "_")))
        .with_context(|| format!("Cargo.lock has no {package}"))
}
