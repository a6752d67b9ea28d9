//! The ways to install a program. All but `apt` keep it in the checkout's `.tools` folder.

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    io, iter,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result};

use crate::shell;

/// The first of these programs that is on `PATH`.
pub(crate) fn on_path(names: &[&str]) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    names.iter().find_map(|name| {
        env::split_paths(&path)
            .map(|folder| folder.join(name))
            .find(|file| file.is_file())
    })
}

/// `PATH` with a folder in front.
pub(crate) fn path_with(folder: &Path) -> Result<OsString> {
    let path = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths(
        iter::once(folder.to_owned()).chain(env::split_paths(&path)),
    )?)
}

/// What a command prints, if it succeeds.
pub(crate) fn output(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    output.status.success().then(|| text.trim().to_owned())
}

pub(crate) fn is_root() -> bool {
    output(shell::command("id").arg("-u")).is_some_and(|id| id == "0")
}

/// Runs an installer or a build, leaving standard input and output to the task that needs it.
pub(crate) fn run_aside(command: &mut Command) -> Result<()> {
    shell::run(command.stdin(Stdio::null()).stdout(io::stderr()))
}

/// Keeps other xtask processes from working on `name` until the file is dropped.
pub(crate) fn lock(name: &str) -> Result<File> {
    let tools = shell::root().join(".tools");
    fs::create_dir_all(&tools).with_context(|| format!("cannot create {}", tools.display()))?;
    let file = File::create(tools.join(format!("{name}.lock")))?;
    file.lock()?;
    Ok(file)
}

/// The folder `.tools/NAME`, if an installation in it ran to its end.
pub(crate) fn installed(name: &str) -> Option<PathBuf> {
    let folder = shell::root().join(".tools").join(name);
    folder.join(".installed").exists().then_some(folder)
}

/// The folder `.tools/NAME`, filled by `install` unless that was done before.
pub(crate) fn once(name: &str, install: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let _lock = lock(name)?;
    if let Some(folder) = installed(name) {
        return Ok(folder);
    }
    let folder = shell::root().join(".tools").join(name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    install(&folder)?;
    File::create(folder.join(".installed"))?;
    Ok(folder)
}

/// Installs packages of conda-forge as `.tools/NAME`.
pub(crate) fn conda(name: &str, packages: &[&str]) -> Result<PathBuf> {
    once(name, |folder| {
        run_aside(
            shell::command("micromamba")
                .args(["create", "--quiet", "--yes", "--channel", "conda-forge"])
                .arg("--prefix")
                .arg(folder)
                .args(packages),
        )
    })
}

/// Finds one of `names` on `PATH`, after installing a Debian package if need be and permitted.
pub(crate) fn apt(names: &[&str], package: &str) -> Result<PathBuf> {
    let _lock = lock("apt")?;
    let advice = || {
        format!(
            "{} is not on PATH; on Debian, run `sudo apt-get install {package}`",
            names.join(" or ")
        )
    };
    if on_path(names).is_none() && is_root() && on_path(&["apt-get"]).is_some() {
        run_aside(shell::command("apt-get").args(["update", "-qq"])).with_context(advice)?;
        run_aside(
            shell::command("apt-get")
                .args(["install", "-qq", "--no-install-recommends", package])
                .env("DEBIAN_FRONTEND", "noninteractive"),
        )
        .with_context(advice)?;
    }
    on_path(names).with_context(advice)
}
