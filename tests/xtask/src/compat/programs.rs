//! The release's Rust programs, unchanged, on today's crates.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::{LIBRARIES, Tree};
use crate::{
    shell,
    tools::{self, Loopback, Peer, install::output},
};

const MEMBERS: &str = r#"members = [
    "backend-tokio", "examples", "examples/web", "tests/package", "tests/wasm-probe",
]
"#;

/// Named together each time, so that all is compiled with one set of features.
const NATIVE: &str = "-p outside-tokio -p platform-examples -p package-client";

/// Edits the manifests, so that the release's programs find today's libraries.
pub(super) fn point_at_today(tree: &Tree) -> Result<()> {
    let manifest = fs::read_to_string(tree.join("Cargo.toml"))?;
    let rest = manifest.split_once("[workspace.package]");
    let mut rest = rest.context("the release has no workspace")?.1.to_owned();
    for (_, then, now) in LIBRARIES {
        let now = shell::root().join(now);
        rest = rest.replace(&format!("path = {then:?}"), &format!("path = {now:?}"));
    }
    ensure!(
        rest.matches("path = \"/").count() == LIBRARIES.len(),
        "a library would be the release's own"
    );
    let manifest = format!("[workspace]\nresolver = \"3\"\n{MEMBERS}[workspace.package]{rest}");
    fs::write(tree.join("Cargo.toml"), manifest)?;

    // The release's tokio backend plays an outside embedder's `Runtime`. It takes in the suite's
    // example, which implements `Wire` and `Network`.
    let backend = tree.join("backend-tokio/Cargo.toml");
    let manifest = fs::read_to_string(&backend)?
        .replace(r#"name = "backend-tokio""#, r#"name = "outside-tokio""#)
        .replace(
            "[dev-dependencies]",
            "[dev-dependencies]\nsocket2.workspace = true",
        );
    fs::write(backend, manifest + "[lib]\nname = \"backend_tokio\"\n")?;
    Ok(fs::rename(
        tree.join("tests/conformance/tests/wire"),
        tree.join("backend-tokio/tests/wire"),
    )?)
}

pub(super) fn check(mixed: &Tree) -> Result<()> {
    // Most of `export!` and `import!` exists only on this target.
    shell::run(
        tools::wasm_cargo("check --quiet -p wasm-probe -p example-web")?.current_dir(&mixed.0),
    )?;

    let tests =
        format!("test --quiet {NATIVE} --test conformance --test wire --test budget --test clock");
    shell::run(mixed.cargo(&tests).args(["--", "--test-threads=8"]))?;

    shell::run(&mut mixed.cargo(&format!("build --quiet {NATIVE} --bins --examples")))?;
    let network = Loopback::new();
    let peer = Peer::start(&network)?;
    let program = |name| network.command(shell::target_dir().join("debug").join(name));
    shell::run(&mut program("examples/tour"))?;
    for transport in ["tcp", "ws"] {
        let address = peer.address(transport)?;
        let echoes = output(program("ask").args([address, "echo"]));
        ensure!(
            echoes.as_deref() == Some("echo\necho"),
            "the release's client gave {echoes:?} over {transport}"
        );
    }
    Ok(())
}
