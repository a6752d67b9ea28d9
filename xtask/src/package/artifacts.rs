//! What a user starts from: a git repository, the .crate files and the npm tarball.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use super::{VERSION, read, scratch::Scratch};
use crate::{shell, tools};

const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];

/// Git, with neither the user's settings nor the repository that a hook would point it at.
fn git() -> Command {
    let mut git = shell::command("git");
    for (name, _) in env::vars_os() {
        if name.to_string_lossy().starts_with("GIT_") {
            git.env_remove(name);
        }
    }
    git.env("GIT_CONFIG_GLOBAL", "/dev/null");
    // The same files then make the same commit, which cargo does not build again.
    for role in ["AUTHOR", "COMMITTER"] {
        git.env(format!("GIT_{role}_NAME"), "xtask")
            .env(format!("GIT_{role}_EMAIL"), "xtask@localhost")
            .env(format!("GIT_{role}_DATE"), "2000-01-01T00:00:00Z");
    }
    git
}

/// Commits the working tree, with its changes, to a new repository. Returns the URL of that.
pub(crate) fn snapshot(scratch: &Scratch) -> Result<String> {
    let repository = scratch.join("platform.git");
    shell::run(
        git()
            .args(["init", "--quiet", "--bare", "--initial-branch=main"])
            .arg(&repository),
    )?;
    for step in ["add --all", "commit --quiet --message Snapshot"] {
        shell::run(
            git()
                .env("GIT_DIR", &repository)
                .env("GIT_WORK_TREE", shell::root())
                .args(step.split(' ')),
        )?;
    }
    Ok(format!("file://{}", repository.display()))
}

fn output_dir() -> PathBuf {
    shell::target_dir().join("package")
}

/// The crates that users depend on: each member that does not say `publish = false`.
pub(super) fn libraries() -> Result<Vec<String>> {
    let members = super::output(&mut shell::cargo(
        "tree --workspace --depth 0 --prefix none",
    ))?;
    let mut libraries = Vec::new();
    // Each line is `NAME VERSION (FOLDER)`.
    for line in members.lines().filter(|line| !line.is_empty()) {
        let parts = line.split_once(' ').zip(line.split_once("(/"));
        let ((name, _), (_, folder)) = parts.with_context(|| format!("cargo printed `{line}`"))?;
        let manifest = read(&format!("/{}/Cargo.toml", folder.trim_end_matches(')')))?;
        if !manifest.contains("publish = false") {
            libraries.push(name.to_owned());
        }
    }
    Ok(libraries)
}

fn crate_file(name: &str) -> PathBuf {
    output_dir().join(format!("{name}-{VERSION}.crate"))
}

/// Builds a .crate file for each library.
pub(super) fn crates(libraries: &[String]) -> Result<Vec<PathBuf>> {
    // Cargo's own verification would build the dependencies of each crate apart. `Consumer`
    // builds from the same files once.
    let mut cargo = shell::cargo("package --quiet --allow-dirty --no-verify");
    shell::run(cargo.args(libraries.iter().map(|name| format!("--package={name}"))))?;
    Ok(libraries.iter().map(|name| crate_file(name)).collect())
}

/// Builds the host's tarball as docs/start-web.md tells a user of the repository to.
pub(super) fn tarball(scratch: &Scratch, repository: &str) -> Result<PathBuf> {
    let clone = scratch.join("clone");
    shell::run(git().args(["clone", "--quiet", repository]).arg(&clone))?;
    let host = clone.join("backend-wasm/js");
    shell::run(&mut tools::npm(&host, "ci --silent --prefer-offline")?)?;
    let name = super::output(&mut tools::npm(&host, "pack --silent")?)?;
    let name = name.trim();
    ensure!(
        name == format!("backend-wasm-host-{VERSION}.tgz"),
        "the crates have version {VERSION}, but npm made {name}"
    );
    fs::copy(host.join(name), output_dir().join(name))?;
    Ok(output_dir().join(name))
}

/// Unpacks the .crate files.
pub(super) fn unpack(scratch: &Scratch, libraries: &[String]) -> Result<Vec<Unpacked>> {
    let folder = scratch.join("unpacked");
    fs::create_dir(&folder)?;
    for name in libraries {
        // Every file in a .crate has the same old date, so without `-m` cargo would see no change.
        super::output(
            shell::command("tar")
                .arg("-xmzf")
                .arg(crate_file(name))
                .arg("-C")
                .arg(&folder),
        )?;
    }
    let library = |name: &String| Unpacked {
        name: name.clone(),
        folder: folder.join(format!("{name}-{VERSION}")),
    };
    Ok(libraries.iter().map(library).collect())
}

/// The contents of a .crate file.
pub(super) struct Unpacked {
    pub(super) name: String,
    pub(super) folder: PathBuf,
}

/// Fails unless a package's folder has the texts of both licences.
pub(super) fn check_licences(package: &Path) -> Result<()> {
    for name in LICENCES {
        ensure!(
            fs::read_to_string(package.join(name)).ok() == Some(read(name)?),
            "{} has no true copy of {name}",
            package.display()
        );
    }
    Ok(())
}
