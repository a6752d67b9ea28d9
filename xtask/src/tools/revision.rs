//! The files of another revision, from git's history.

use std::{fs, path::Path};

use anyhow::{Context, Result};

use crate::shell;

/// Replaces `folder` with the tree of `revision`.
pub(crate) fn extract_revision(revision: &str, folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)?;
    let archive = folder.with_extension("tar");
    shell::run(
        shell::command("git")
            .args(["archive", "-o"])
            .arg(&archive)
            .args(["--end-of-options", revision]),
    )
    .with_context(|| {
        format!(
            "cannot read the revision `{revision}`; in a shallow clone, run `git fetch --unshallow`"
        )
    })?;
    // `-m` dates the files now, or cargo would take another revision's output for fresh.
    shell::run(
        shell::command("tar")
            .arg("-xmf")
            .arg(&archive)
            .arg("-C")
            .arg(folder),
    )?;
    Ok(fs::remove_file(archive)?)
}
