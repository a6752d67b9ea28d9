//! The one native build.
//!
//! Cargo compiles a dependency once for each set of features, and the set follows from the packages
//! that a command names. So every command names them all, and picks its work by target.

use std::{
    collections::BTreeSet,
    env,
    path::PathBuf,
    process::Command,
    sync::{Mutex, PoisonError},
};

use anyhow::Result;

use super::install::run_aside;
use crate::shell;

/// Cargo counts the features of dev-dependencies, as it does for the tests, only if a test or an
/// example is among the targets.
pub(crate) const WITH_DEV_FEATURES: &str = "--example tour";

/// Cargo's `subcommand` on the whole workspace, with further arguments separated by spaces.
pub(crate) fn cargo(subcommand: &str, arguments: &str) -> Command {
    shell::cargo(&format!(
        "{subcommand} --workspace --all-features {arguments}"
    ))
}

/// Builds a binary of the workspace, and gives its path.
pub(crate) fn program(name: &str) -> Result<PathBuf> {
    build(format!("--bin {name} {WITH_DEV_FEATURES}"))?;
    Ok(output(name))
}

/// Builds an example of the workspace, and gives its path.
pub(crate) fn example(name: &str) -> Result<PathBuf> {
    build(format!("--example {name}"))?;
    Ok(output(&format!("examples/{name}")))
}

/// Where a dev build leaves the program `name`.
pub(crate) fn output(name: &str) -> PathBuf {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    shell::target_dir().join("debug").join(file)
}

/// Runs cargo only the first time, since a test on another thread may be starting the program.
fn build(targets: String) -> Result<()> {
    static BUILT: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    if !built.contains(&targets) {
        run_aside(&mut cargo("build", &targets))?;
        built.insert(targets);
    }
    Ok(())
}
