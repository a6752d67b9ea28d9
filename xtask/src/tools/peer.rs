//! The reference peer as a process.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{self, Child, Stdio},
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use anyhow::{Context, Result};

use super::{Loopback, program};
use crate::shell;

/// A running reference peer, with its WebRTC and WebTransport listeners. It stops when dropped.
pub(crate) struct Peer {
    process: Child,
    /// The JSON that it printed when it was ready.
    greeting: String,
    /// A file with the certificate of its authority, in PEM.
    pub(crate) authority: PathBuf,
}

impl Peer {
    pub(crate) fn start(network: &Loopback) -> Result<Self> {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let name = format!(
            "peer-{}-{}.pem",
            process::id(),
            STARTED.fetch_add(1, Relaxed)
        );
        let authority = shell::target_dir().join(name);
        let mut process = network
            .command(program("platform-peer")?)
            .arg("--ca")
            .arg(&authority)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start the reference peer")?;
        let output = process.stdout.take().context("the peer has no output")?;
        let mut peer = Self {
            authority,
            greeting: String::new(),
            process,
        };
        BufReader::new(output).read_line(&mut peer.greeting)?;
        Ok(peer)
    }

    /// An address in the greeting: `control`, or a transport's name for its echo listener.
    pub(crate) fn address(&self, name: &str) -> Result<&str> {
        let after = self.greeting.split_once(&format!(r#""{name}":""#));
        after
            .and_then(|(_, rest)| rest.split('"').next())
            .with_context(|| format!("the reference peer did not announce a {name} address"))
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // `wait` closes its standard input first, which is its signal to stop.
        let _ = self.process.wait();
        let _ = fs::remove_file(&self.authority);
    }
}
