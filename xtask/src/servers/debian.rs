//! Debian's servers, unpacked and not installed: installing would start them as services.

use std::{env, fs, path::Path, process::Command};

use anyhow::{Context, Result};

use crate::{
    shell,
    tools::{
        Loopback,
        install::{self, run_aside},
    },
};

/// Runs `program` of `package` in `network`. One on `PATH` is preferred.
pub(super) fn command(network: &Loopback, package: &str, program: &str) -> Result<Command> {
    if let Some(found) = install::on_path(&[program]) {
        return Ok(network.command(found));
    }
    let root = install::once(package, |folder| unpack(package, folder))
        .with_context(|| format!("{program} is not on PATH; install the package {package}"))?;
    // The litecoind in usr/bin is a script that works only once it is installed.
    let places =
        ["usr/lib/litecoin", "usr/bin", "usr/sbin"].map(|folder| root.join(folder).join(program));
    let found = places.into_iter().find(|file| file.exists());
    let mut command =
        network.command(found.with_context(|| format!("{package} has no {program}"))?);
    let libraries = format!("lib/{}-linux-gnu", env::consts::ARCH);
    let libraries = [root.join("usr").join(&libraries), root.join(&libraries)];
    command.env("LD_LIBRARY_PATH", env::join_paths(libraries)?);
    Ok(command)
}

/// Unpacks `package`, and those of its dependencies that the system lacks.
fn unpack(package: &str, folder: &Path) -> Result<()> {
    let _lock = install::lock("apt")?;
    if install::is_root() {
        run_aside(shell::command("apt-get").args(["update", "-qq"]))?;
    }
    let arguments = ["install", "--simulate", "--no-install-recommends", package];
    let plan = install::output(shell::command("apt-get").args(arguments));
    let plan = plan.context("apt-get cannot find it")?;
    let missing = plan
        .lines()
        .filter_map(|line| line.strip_prefix("Inst ")?.split(' ').next());
    let archives = folder.join("archives");
    fs::create_dir_all(&archives)?;
    let mut download = shell::command("apt-get");
    download.args(["download", "-qq", package]).args(missing);
    run_aside(download.current_dir(&archives))?;
    for archive in fs::read_dir(&archives)? {
        run_aside(
            shell::command("dpkg-deb")
                .arg("-x")
                .arg(archive?.path())
                .arg(folder),
        )?;
    }
    Ok(fs::remove_dir_all(archives)?)
}
