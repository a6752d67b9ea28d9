//! anvil, as a node that a test can kill, restart and freeze.

use std::{
    env::consts::{ARCH, OS},
    path::PathBuf,
};

use anyhow::{Context, Result};

use super::{Loopback, Process, install, programs};

const ANVIL: &str = "1.7.1";

pub(crate) struct Anvil {
    pub(crate) port: u16,
    network: Loopback,
    arguments: Vec<String>,
    process: Option<Process>,
}

impl Anvil {
    /// Starts it on a free port.
    pub(crate) fn start(network: &Loopback, arguments: &[&str]) -> Result<Self> {
        Self::start_on(network, 0, arguments)
    }

    pub(crate) fn start_on(network: &Loopback, port: u16, arguments: &[&str]) -> Result<Self> {
        let mut anvil = Self {
            port,
            network: network.clone(),
            arguments: arguments.iter().map(|&word| word.into()).collect(),
            process: None,
        };
        anvil.restart()?;
        Ok(anvil)
    }

    pub(crate) fn url(&self, scheme: &str) -> String {
        format!("{scheme}://127.0.0.1:{}", self.port)
    }

    /// Ends it with no word to its clients.
    pub(crate) fn kill(&mut self) {
        if let Some(process) = self.process.take() {
            process.kill();
        }
    }

    /// Kills it if it runs, and returns once a new one listens on the same port.
    pub(crate) fn restart(&mut self) -> Result<()> {
        self.kill();
        let (process, url) = spawn(&self.network, self.port, &self.arguments)?;
        self.process = Some(process);
        let (_, port) = url.rsplit_once(':').context("anvil named no port")?;
        self.port = port.trim().parse()?;
        Ok(())
    }

    /// Stops the program. The system keeps its connections, and accepts new ones.
    pub(crate) fn freeze(&self) -> Result<()> {
        self.signal("STOP")
    }

    pub(crate) fn thaw(&self) -> Result<()> {
        self.signal("CONT")
    }

    fn signal(&self, name: &str) -> Result<()> {
        let process = self.process.as_ref().context("anvil is not running")?;
        process.signal(name)
    }
}

/// A frozen process would not act on the usual SIGTERM.
impl Drop for Anvil {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Starts it on loopback, and gives its ws URL. Port 0 is a free one.
pub(crate) fn spawn(
    network: &Loopback,
    port: u16,
    arguments: &[String],
) -> Result<(Process, String)> {
    let mut command = network.command(program()?);
    command.args(["--host", "127.0.0.1", "--port", &port.to_string()]);
    Process::serve(command.args(arguments))
}

/// From the npm package that its makers publish for this system.
fn program() -> Result<PathBuf> {
    programs::chosen("XTASK_ANVIL", || {
        let system = OS.replace("macos", "darwin");
        let processor = ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
        let package = format!("@foundry-rs/anvil-{system}-{processor}");
        let prefix = install::once(&format!("anvil-{ANVIL}"), |folder| {
            let mut npm = programs::npm(".", "install --prefix")?;
            install::run_aside(npm.arg(folder).arg(format!("{package}@{ANVIL}")))
        })?;
        Ok(prefix.join("node_modules").join(package).join("bin/anvil"))
    })
}
