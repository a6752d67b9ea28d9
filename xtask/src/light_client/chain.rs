//! A running development chain, in a network of its own.

use std::{
    fs,
    path::PathBuf,
    process,
    sync::atomic::{AtomicU32, Ordering},
};

use anyhow::Result;

use super::Transport;
use crate::{
    shell,
    tools::{Loopback, Process, program},
};

/// `:slot`, whose value differs in every block.
pub(crate) const STORAGE_KEY: &str = "0x3a736c6f74";

/// A line of the form `LABEL #NUMBER HASH [VALUE]`, as the chain and the clients print.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub(crate) number: usize,
    pub(crate) hash: String,
    pub(crate) value: Option<String>,
}

pub(crate) fn blocks(process: &Process, label: &str) -> Vec<Block> {
    let parse = |line: &String| {
        let mut words = line.strip_prefix(label)?.strip_prefix(" #")?.split(' ');
        Some(Block {
            number: words.next()?.parse().ok()?,
            hash: words.next()?.into(),
            value: words.next().map(Into::into),
        })
    };
    process.lines().iter().filter_map(parse).collect()
}

pub(crate) struct Chain {
    pub(crate) process: Process,
    pub(crate) network: Loopback,
    pub(crate) directory: PathBuf,
}

impl Chain {
    pub(crate) fn start(options: &[&str]) -> Result<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let count = COUNT.fetch_add(1, Ordering::Relaxed);
        let directory = shell::target_dir().join(format!("dev-chain/{}-{count}", process::id()));
        let network = Loopback::new();
        if network.is_isolated() {
            // rust-libp2p's WebRTC listener needs a non-loopback address to name in its ICE
            // candidate, although its socket stays on 127.0.0.1.
            let mut ip = network.command("ip");
            let status = ip
                .args(["address", "add", "10.0.0.1/32", "dev", "lo"])
                .status()?;
            anyhow::ensure!(status.success(), "cannot add an address in the namespace");
        }
        let mut command = network.command(program("dev-chain")?);
        let mut chain = Self {
            process: Process::spawn(command.arg(&directory).args(options))?,
            network,
            directory,
        };
        chain.process.wait_for_line("ready")?;
        Ok(chain)
    }

    pub(crate) fn spec(&self, transport: Transport) -> PathBuf {
        self.directory.join(format!("{transport}.json"))
    }

    pub(crate) fn ca(&self) -> PathBuf {
        self.directory.join("ca.pem")
    }

    pub(crate) fn address(&mut self, transport: Transport) -> Result<String> {
        let prefix = format!("listening {transport} ");
        Ok(self.process.wait_for_line(&prefix)?.replace(&prefix, ""))
    }

    pub(crate) fn authored(&self) -> Vec<Block> {
        blocks(&self.process, "authored")
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.directory);
    }
}
