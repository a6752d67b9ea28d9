//! The libp2p listeners that are not ours, each in a network of its own.

use anyhow::{Context, Result};

use super::kubo::{self, Kubo};
use crate::{
    light_client::chain::Chain,
    shell,
    tools::{self, Loopback, Process, install, workspace},
};

const JS_LIBP2P: &str = "tests/listeners/js-libp2p";
const LITEP2P: &str = "tests/listeners/litep2p";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Kubo,
    JsLibp2p,
    Litep2p,
    RustLibp2p,
}

impl Kind {
    pub(super) const ALL: [Self; 4] = [Self::Kubo, Self::JsLibp2p, Self::Litep2p, Self::RustLibp2p];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Kubo => "kubo",
            Self::JsLibp2p => "js-libp2p",
            Self::Litep2p => "litep2p",
            Self::RustLibp2p => "rust-libp2p",
        }
    }

    pub(crate) fn install(self) -> Result<()> {
        match self {
            Self::Kubo => kubo::install(),
            Self::JsLibp2p => tools::npm_install(JS_LIBP2P),
            Self::Litep2p => build_litep2p(),
            Self::RustLibp2p => tools::program("dev-chain").map(drop),
        }
    }
}

fn build_litep2p() -> Result<()> {
    install::apt(&["protoc"], "protobuf-compiler")?;
    let mut cargo = shell::cargo("build --locked --manifest-path");
    cargo.arg(format!("{LITEP2P}/Cargo.toml"));
    cargo.arg("--target-dir").arg(shell::target_dir());
    // litep2p asks for an OpenSSL built from source, which takes minutes.
    if install::output(shell::command("pkg-config").args(["--exists", "openssl"])).is_some() {
        cargo.env("OPENSSL_NO_VENDOR", "1");
    }
    shell::run(&mut cargo)
}

fn litep2p(network: &Loopback) -> Result<Process> {
    Process::spawn(&mut network.command(workspace::output("litep2p-listener")))
}

pub(crate) fn js_libp2p(network: &Loopback) -> Result<Process> {
    let mut node = network.command(tools::node_path()?);
    Process::spawn(node.arg(format!("{JS_LIBP2P}/listen.js")))
}

/// Waits for a listener to print an address with this transport's name in it.
pub(crate) fn address_of(listener: &mut Process, transport: &str) -> Result<String> {
    let line = listener.wait_for_line(&format!("/{transport}/"))?;
    Ok(line.rsplit(' ').next().context("no address")?.into())
}

/// A running listener. It stops when dropped.
pub(crate) enum Listener {
    Kubo(Box<Kubo>),
    Chain(Chain),
    Plain(Process, Loopback),
}

impl Listener {
    pub(crate) fn start(kind: Kind) -> Result<Self> {
        let start: fn(&Loopback) -> Result<Process> = match kind {
            Kind::Kubo => return Ok(Self::Kubo(Box::new(Kubo::start()?))),
            Kind::RustLibp2p => return Chain::start(&["--ping-once"]).map(Self::Chain),
            Kind::JsLibp2p => js_libp2p,
            Kind::Litep2p => litep2p,
        };
        let network = Loopback::new();
        Ok(Self::Plain(start(&network)?, network))
    }

    /// The multiaddress that has this transport's name in it, with the peer id.
    pub(crate) fn address(&mut self, transport: &str) -> Result<String> {
        match self {
            Self::Kubo(kubo) => kubo.address(transport),
            _ => address_of(self.process(), transport),
        }
    }

    pub(crate) fn network(&self) -> &Loopback {
        match self {
            Self::Kubo(kubo) => kubo.network(),
            Self::Chain(chain) => &chain.network,
            Self::Plain(_, network) => network,
        }
    }

    pub(crate) fn process(&mut self) -> &mut Process {
        match self {
            Self::Kubo(kubo) => &mut kubo.daemon,
            Self::Chain(chain) => &mut chain.process,
            Self::Plain(process, _) => process,
        }
    }
}
