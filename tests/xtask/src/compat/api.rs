//! cargo-semver-checks on each library.
//!
//! It is given rustdoc's JSON. Left to make that itself, it would build every dependency anew for
//! each crate, twice.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use super::{LIBRARIES, Tree, work_dir};
use crate::{shell, tools::programs};

/// JSON output is unstable. Allowing that to cargo as a whole would rebuild the macros.
const RUSTDOC: &str = "#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec rustdoc \"$@\"\n";

const FLAGS: &str = "-Zunstable-options --output-format=json --document-private-items \
    --document-hidden-items --cap-lints=allow";

pub(super) fn check(release: &Tree) -> Result<()> {
    let (then, now) = (work_dir().join("api-then"), work_dir().join("api-now"));
    describe(shell::cargo(""), &now)?;
    // The format changes with the compiler.
    let compiler = shell::command("rustdoc").arg("--version").output()?.stdout;
    if fs::read(then.join("compiler")).ok().as_ref() != Some(&compiler) {
        describe(release.cargo(""), &then)?;
        fs::write(then.join("compiler"), compiler)?;
    }
    for (name, ..) in LIBRARIES {
        shell::run(&mut compare(&json(&then, name), &json(&now, name))?)
            .with_context(|| format!("{name} would break a program written against the release"))?;
    }
    finds_a_planted_break(&then, &now)
}

/// Puts the JSON of each library of cargo's workspace in `folder`.
fn describe(mut cargo: Command, folder: &Path) -> Result<()> {
    let rustdoc = work_dir().join("rustdoc");
    fs::write(&rustdoc, RUSTDOC)?;
    fs::set_permissions(&rustdoc, Permissions::from_mode(0o755))?;
    shell::run(
        cargo
            .args(["doc", "--quiet", "--lib", "--no-deps", "--all-features"])
            .args(LIBRARIES.map(|(name, ..)| format!("--package={name}")))
            .env("RUSTDOC", rustdoc)
            .env("RUSTDOCFLAGS", FLAGS),
    )?;
    fs::create_dir_all(folder)?;
    for (name, ..) in LIBRARIES {
        // Moved, so that one revision's file can never pass for the other's.
        fs::rename(
            json(&shell::target_dir().join("doc"), name),
            json(folder, name),
        )
        .with_context(|| format!("rustdoc did not describe {name}"))?;
    }
    Ok(())
}

fn json(folder: &Path, name: &str) -> PathBuf {
    folder.join(name.replace('-', "_")).with_extension("json")
}

fn compare(then: &Path, now: &Path) -> Result<Command> {
    let mut command = programs::cargo_semver_checks()?;
    // Additions are allowed and nothing else, whatever the version numbers say.
    command
        .args([
            "semver-checks",
            "--release-type=minor",
            "--baseline-rustdoc",
        ])
        .arg(then)
        .arg("--current-rustdoc")
        .arg(now);
    Ok(command)
}

/// Shows that the comparison can fail, by renaming `Tokio::current` in today's description.
fn finds_a_planted_break(then: &Path, now: &Path) -> Result<()> {
    let planted = work_dir().join("planted.json");
    let api = fs::read_to_string(json(now, "backend-tokio"))?;
    fs::write(
        &planted,
        api.replace(r#""name":"current""#, r#""name":"renamed""#),
    )?;
    let output = compare(&json(then, "backend-tokio"), &planted)?.output()?;
    let report = String::from_utf8_lossy(&output.stdout);
    ensure!(
        !output.status.success() && report.contains("Tokio::current"),
        "cargo-semver-checks did not find the planted break:\n{report}"
    );
    Ok(())
}
