//! The `compat` stage: what was written against the last release works with today's code.

mod api;
mod javascript;
mod programs;

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use crate::{shell, tools};

/// The commit of the last release.
const RELEASE: &str = "b20385e";

/// Its library crates, with their folders then and now.
const LIBRARIES: [(&str, &str, &str); 8] = [
    ("platform-core", "platform-core", "platform-core"),
    ("platform-sockets", "platform-sockets", "platform-sockets"),
    (
        "backend-async-std",
        "backend-async-std",
        "backend-async-std",
    ),
    ("backend-tokio", "backend-tokio", "backend-tokio"),
    ("backend-wasm", "backend-wasm", "backend-wasm"),
    ("adapter-smoldot", "adapter-smoldot", "adapters/smoldot"),
    (
        "platform-conformance",
        "tests/conformance",
        "tests/conformance",
    ),
    ("platform-peer", "tests/peer", "tests/peer"),
];

pub(crate) fn test() -> Result<()> {
    let release = Tree::new("release", Tree::mark_version)?;
    let mixed = Tree::new("mixed", programs::point_at_today)?;
    javascript::check(&release, &mixed)?;
    programs::check(&mixed)?;
    api::check(&release)
}

/// A copy of the release's files.
struct Tree(PathBuf);

impl Tree {
    /// Extracts them and has `edit` change them, unless an earlier run did.
    fn new(name: &str, edit: impl FnOnce(&Self) -> Result<()>) -> Result<Self> {
        let tree = Self(work_dir().join(name));
        let done = tree.join(".extracted");
        if !done.exists() {
            tools::extract_revision(RELEASE, &tree.0)?;
            edit(&tree)?;
            File::create(done)?;
        }
        // With today's versions, the crates of other projects that are built already serve here too.
        fs::copy(shell::root().join("Cargo.lock"), tree.join("Cargo.lock"))?;
        Ok(tree)
    }

    /// Cargo tells a workspace's packages apart by name and version, not by where the workspace is.
    /// Unmarked, what it builds of the release would pass for today's.
    fn mark_version(&self) -> Result<()> {
        let path = self.join("Cargo.toml");
        let manifest = fs::read_to_string(&path)?;
        let (before, rest) = (manifest.split_once("\nversion = \"")).context("no version")?;
        let rest = rest.replacen('"', &format!("+{RELEASE}\""), 1);
        Ok(fs::write(path, format!("{before}\nversion = \"{rest}"))?)
    }

    fn join(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.join(path)
    }

    fn cargo(&self, arguments: &str) -> Command {
        let mut cargo = shell::cargo(arguments);
        cargo
            .current_dir(&self.0)
            .env("CARGO_TARGET_DIR", shell::target_dir());
        cargo
    }
}

fn work_dir() -> PathBuf {
    shell::target_dir().join("compat").join(RELEASE)
}
