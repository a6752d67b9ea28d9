//! anvil, as a node that a test can kill, restart and freeze.

use anyhow::{Context, Result};

use crate::{
    autobahn,
    tools::{Loopback, Process},
};

pub(crate) struct Anvil {
    pub(super) port: u16,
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
    pub(super) fn kill(&mut self) {
        if let Some(process) = self.process.take() {
            process.kill();
        }
    }

    /// Kills it if it runs, and returns once a new one listens on the same port.
    pub(super) fn restart(&mut self) -> Result<()> {
        self.kill();
        let mut command = self.network.command(autobahn::anvil()?);
        command.args(["--host", "127.0.0.1", "--port", &self.port.to_string()]);
        let (process, url) = autobahn::serve(command.args(&self.arguments))?;
        self.process = Some(process);
        let (_, port) = url.rsplit_once(':').context("anvil named no port")?;
        self.port = port.trim().parse()?;
        Ok(())
    }

    /// Stops the program. The system keeps its connections, and accepts new ones.
    pub(super) fn freeze(&self) -> Result<()> {
        self.signal("STOP")
    }

    pub(super) fn thaw(&self) -> Result<()> {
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
