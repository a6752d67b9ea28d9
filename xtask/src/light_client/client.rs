//! Building and starting a client on each host.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Result;

use super::{Host, Transport, chain::Chain};
use crate::tools::{self, Loopback};

/// What a client is to do.
pub(super) struct Job<'a> {
    pub(super) spec: &'a Path,
    pub(super) ca: Option<&'a Path>,
    pub(super) allows_private: bool,
    /// In a browser, as if the peer offered few SCTP streams.
    pub(super) has_few_streams: bool,
    pub(super) blocks: u32,
    pub(super) storage_key: Option<&'a str>,
    pub(super) log: &'a str,
}

/// A client that is built and ready to start.
pub(crate) enum Client {
    Native(PathBuf),
    Wasm { host: tools::Host, module: PathBuf },
}

impl Client {
    pub(crate) fn build(host: Host) -> Result<Self> {
        let host = match host {
            Host::Native => return tools::program("light-client").map(Self::Native),
            Host::Node => tools::Host::Node,
            Host::Chromium => tools::Host::Chromium,
            Host::ChromiumRelay => tools::Host::ChromiumRelay,
        };
        tools::build_js_host()?;
        // Installs the host now, before several threads ask for it at once.
        host.runner(&Loopback::host())?;
        let module = tools::build_wasm("light-client", "dev")?;
        Ok(Self::Wasm { host, module })
    }

    /// Reads `blocks` finalised blocks of `chain` through subxt's RPC methods.
    pub(crate) fn subxt(
        &self,
        chain: &Chain,
        transport: Transport,
        blocks: usize,
    ) -> Result<Command> {
        let mut command;
        match self {
            Self::Native(program) => {
                command = chain.network.command(program);
                command
                    .args(["--subxt", "--allow-private", "--ca"])
                    .arg(chain.ca());
                command.arg(chain.spec(transport)).arg("--blocks");
            }
            Self::Wasm { host, module } => {
                command = host.runner(&chain.network)?;
                command.arg("--trust").arg(chain.ca());
                command.arg("tests/light-client/subxt.js").arg(module);
                command.arg(chain.spec(transport));
            }
        }
        command.arg(blocks.to_string());
        Ok(command)
    }

    pub(super) fn follow(&self, network: &Loopback, job: &Job<'_>) -> Result<Command> {
        let blocks = job.blocks.to_string();
        let allow_private = job.allows_private.then_some("--allow-private");
        let mut command;
        match self {
            Self::Native(program) => {
                command = network.command(program);
                command
                    .arg(job.spec)
                    .args(allow_private)
                    .args(["--blocks", &blocks, "--log", job.log])
                    .args(option("--ca", job.ca))
                    .args(option("--storage", job.storage_key));
            }
            Self::Wasm { host, module } => {
                let script = if job.has_few_streams {
                    "tests/light-client/few-streams.js"
                } else {
                    "tests/light-client/follow.js"
                };
                command = host.runner(network)?;
                command
                    .args(option("--trust", job.ca))
                    .arg(script)
                    .args(allow_private)
                    .args([module, job.spec])
                    .args([&blocks, job.log])
                    .args(job.storage_key);
            }
        }
        Ok(command)
    }
}

fn option<'a>(
    name: &'a str,
    value: Option<&'a (impl AsRef<OsStr> + ?Sized)>,
) -> impl Iterator<Item = &'a OsStr> {
    value
        .into_iter()
        .flat_map(move |value| [name.as_ref(), value.as_ref()])
}
