//! The checks of tests/adapters, on each backend.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::nginx::AUTHORITY;
use crate::{
    package::bindgen,
    servers::site::Site,
    shell,
    tools::{self, Host, Process, program},
};

#[derive(Clone, Copy, Debug)]
pub(super) enum Client {
    AsyncStd,
    Tokio,
    Wasm(Host),
}

fn glue_folder() -> PathBuf {
    shell::target_dir().join("adapter-checks")
}

pub(super) fn build_module() -> Result<()> {
    tools::build_js_host()?;
    let module = tools::build_wasm("adapter-checks", "dev")?;
    bindgen::generate(&module, "web", &glue_folder())
}

impl Client {
    pub(super) fn start(self, site: &Site, words: &[&str]) -> Result<Process> {
        eprintln!("$ {self:?}: {}", words.join(" "));
        let mut command = match self {
            Self::Wasm(host) => host.runner(&site.network)?,
            _ => site.network.command(program("adapter-checks")?),
        };
        command.arg("--trust").arg(site.folder.join(AUTHORITY));
        match self {
            Self::AsyncStd => &mut command,
            Self::Tokio => command.arg("--tokio"),
            Self::Wasm(_) => command
                .arg("tests/adapters/run.js")
                .args(["app.js", "app_bg.wasm"].map(|name| glue_folder().join(name))),
        };
        Process::spawn(command.args(words))
    }

    /// Gives what it said.
    pub(super) fn run(self, site: &Site, words: &[&str]) -> Result<String> {
        expect_pass(self.start(site, words)?)
    }
}

pub(super) fn expect_pass(mut client: Process) -> Result<String> {
    let (status, said) = (client.wait_for_exit()?, client.tail());
    let has_passed = client.lines().iter().any(|line| line == "passed");
    ensure!(status.success() && has_passed, "{status}:\n{said}");
    Ok(said)
}
