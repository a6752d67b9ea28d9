//! The JavaScript runtimes and browsers that a script can run in.

use std::{fmt, path::PathBuf, process::Command};

use anyhow::Result;
use clap::ValueEnum;

use super::{Loopback, programs};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Host {
    Node,
    /// The oldest Node that the package allows.
    NodeOldest,
    Deno,
    Bun,
    Chromium,
    /// A dedicated worker in Chromium.
    ChromiumWorker,
    /// Chromium, set to forbid the first version of the WebRTC handshake.
    ChromiumNoV1,
    /// A worker in Chromium, with the page's transports through the relay.
    ChromiumRelay,
    Firefox,
    /// A dedicated worker in Firefox.
    FirefoxWorker,
    /// A worker in Firefox, with the page's transports through the relay.
    FirefoxRelay,
}

impl Host {
    /// Installs the host if need be, and returns the command that runs a script in it.
    ///
    /// Add the arguments that tests/wasm/hosts/runner/run.js describes: options, the script, and its own.
    pub(crate) fn runner(self, network: &Loopback) -> Result<Command> {
        let mut runner = network.command(programs::node_path()?);
        runner
            .args([
                "tests/wasm/hosts/runner/run.js",
                "--host",
                &self.to_string(),
            ])
            .arg("--program")
            .arg(self.program()?);
        if self.is_browser() {
            runner.arg("--certutil").arg(programs::certutil()?);
        }
        Ok(runner)
    }

    /// The runtime or browser itself, installed if need be.
    pub(crate) fn program(self) -> Result<PathBuf> {
        match self {
            Self::Node => programs::node_path(),
            Self::NodeOldest => programs::oldest_node(),
            Self::Deno => programs::deno(),
            Self::Bun => programs::bun(),
            Self::Chromium | Self::ChromiumWorker | Self::ChromiumNoV1 | Self::ChromiumRelay => {
                programs::chromium()
            }
            Self::Firefox | Self::FirefoxWorker | Self::FirefoxRelay => programs::firefox(),
        }
    }

    pub(crate) fn is_browser(self) -> bool {
        !matches!(self, Self::Node | Self::NodeOldest | Self::Deno | Self::Bun)
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
