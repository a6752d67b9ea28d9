//! ElectrumX, from the PyPI package that its makers publish.

use std::{fs, path::PathBuf};

use anyhow::Result;

use super::site::{Litecoind, Site};
use crate::{
    shell,
    tools::{Process, install, programs},
};

const VERSION: &str = "2.0.0";
/// The newest for which plyvel has a wheel.
const PYTHON: &str = "python=3.12";
/// All that it needs, so that no later release of one can fail the test.
const DEPENDENCIES: &str = "aiohappyeyeballs==2.7.1 aiohttp==3.14.5 aiorpcX==0.25.0 \
    aiosignal==1.4.0 attrs==26.1.0 frozenlist==1.8.0 idna==3.22 multidict==7.3.0 plyvel==1.5.1 \
    propcache==0.5.4 typing_extensions==4.16.0 websockets==17.4 yarl==1.25.1";

pub(crate) struct ElectrumX {
    pub(crate) process: Process,
    /// Its certificate's SHA-256, as OpenSSL prints it.
    pub(crate) fingerprint: String,
}

impl ElectrumX {
    /// Serves `node`'s chain over TLS on `port`, with a new self-signed certificate and a new database, which
    /// `name` names. Returns once it has caught up.
    pub(crate) fn start(site: &Site, node: &Litecoind, name: &str, port: u16) -> Result<Self> {
        let fingerprint = site.self_signed(name, "rsa:2048")?;
        let path = site.folder.join(name);
        fs::create_dir(&path)?;
        let mut server = site.network.command(program()?);
        server
            .envs([
                ("COIN", "Litecoin"),
                ("NET", "regtest"),
                ("DAEMON_URL", &node.rpc_url(site)?),
                ("DAEMON_POLL_INTERVAL_BLOCKS", "100"),
                ("DAEMON_POLL_INTERVAL_MEMPOOL", "100"),
                ("DB_ENGINE", "leveldb"),
                ("SERVICES", &format!("ssl://127.0.0.1:{port}")),
                // This also turns off its search for Tor, its look-ups and its download of a blacklist.
                ("PEER_DISCOVERY", "off"),
                ("ALLOW_ROOT", "1"),
            ])
            .env("DB_DIRECTORY", &path)
            .env("SSL_CERTFILE", path.with_extension("pem"))
            .env("SSL_KEYFILE", path.with_extension("key"))
            // Some shells export it, and ElectrumX refuses it as an obsolete setting.
            .env_remove("HOST");
        let mut process = Process::spawn(&mut server)?;
        process.wait_for_line("server listening on")?;
        process.wait_for_line("peer discovery is disabled")?;
        Ok(Self {
            process,
            fingerprint,
        })
    }
}

fn program() -> Result<PathBuf> {
    programs::chosen("XTASK_ELECTRUMX", || {
        let name = format!("electrumx-{VERSION}");
        let prefix = install::conda(&format!("{name}-python"), &[PYTHON, "pip"])?;
        install::once(&name, |folder| {
            fs::create_dir(folder)?;
            let mut pip = shell::command(prefix.join("bin/python"));
            pip.args(["-m", "pip", "install", "--quiet", "--no-deps"])
                .arg(format!("e-x=={VERSION}"))
                .args(DEPENDENCIES.split_whitespace());
            install::run_aside(&mut pip)
        })?;
        Ok(prefix.join("bin/electrumx_server"))
    })
}
