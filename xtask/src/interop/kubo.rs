//! kubo, which is go-libp2p, set to stay on loopback.

use std::{
    fs,
    path::PathBuf,
    process::{self, Command},
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use anyhow::{Context, Result, ensure};

use crate::{
    shell,
    tools::{self, Loopback, Process, install, programs},
};

const VERSION: &str = "0.40.1";

/// On top of the `test` profile, which has no boot nodes, mDNS, AutoConf or AutoTLS.
const SETTINGS: [(&str, &str); 4] = [
    ("Routing.Type", r#""none""#),
    ("Addresses.Gateway", "[]"),
    (
        "Addresses.Swarm",
        r#"["/ip4/127.0.0.1/tcp/0", "/ip4/127.0.0.1/tcp/0/ws", "/ip4/127.0.0.1/udp/0/webrtc-direct",
            "/ip4/127.0.0.1/udp/0/quic-v1/webtransport"]"#,
    ),
    // Lets it hand a protocol's substreams to a TCP server.
    ("Experimental.Libp2pStreamMounting", "true"),
];

const TRANSPORTS: [&str; 4] = ["tcp", "ws", "webrtc-direct", "webtransport"];

const ECHO_SERVER: &str = "
    const server = net.createServer((socket) => socket.on('error', () => {}).pipe(socket));
    server.listen(0, '127.0.0.1', () => console.log(`/ip4/127.0.0.1/tcp/${server.address().port}`));
    process.stdin.on('end', process.exit).resume();";

pub(super) fn install() -> Result<()> {
    tools::node_path()?;
    program().map(drop)
}

fn program() -> Result<PathBuf> {
    programs::chosen("XTASK_KUBO", || {
        let prefix = install::conda(&format!("kubo-{VERSION}"), &[&format!("kubo={VERSION}")])?;
        Ok(prefix.join("bin/ipfs"))
    })
}

pub(crate) struct Kubo {
    pub(super) daemon: Process,
    _echo: Process,
    repository: Repository,
}

impl Kubo {
    pub(crate) fn start() -> Result<Self> {
        let repository = Repository::new()?;
        let mut daemon = Process::spawn(repository.command()?.arg("daemon"))?;
        let mut node = repository.network.command(tools::node_path()?);
        let mut echo = Process::spawn(node.args(["--eval", ECHO_SERVER]))?;
        let target = echo.wait_for_line("/tcp/")?;
        daemon.wait_for_line("Daemon is ready")?;
        let any_name = "--allow-custom-protocol";
        repository.run(&["p2p", "listen", any_name, "/echo/1", &target])?;
        Ok(Self {
            daemon,
            _echo: echo,
            repository,
        })
    }

    pub(crate) fn network(&self) -> &Loopback {
        &self.repository.network
    }

    /// The multiaddress whose last protocol is `transport`, but for certhashes and the peer id.
    pub(crate) fn address(&self, transport: &str) -> Result<String> {
        let all = self.repository.run(&["id", "--format", "<addrs>"])?;
        let found = all.lines().find(|address| {
            let mut words = address.split('/');
            words.rfind(|word| TRANSPORTS.contains(word)) == Some(transport)
        });
        let found = found.with_context(|| format!("kubo has no {transport} address: {all}"))?;
        Ok(found.into())
    }
}

/// kubo's folder, and the network in which its commands run.
struct Repository {
    folder: PathBuf,
    network: Loopback,
}

impl Repository {
    fn new() -> Result<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("kubo/{}-{}", process::id(), COUNT.fetch_add(1, Relaxed));
        let repository = Self {
            folder: shell::target_dir().join(name),
            network: Loopback::new(),
        };
        fs::create_dir_all(&repository.folder)?;
        repository.run(&["init", "--profile", "test"])?;
        for (key, value) in SETTINGS {
            repository.run(&["config", "--json", key, value])?;
        }
        Ok(repository)
    }

    fn command(&self) -> Result<Command> {
        let mut command = self.network.command(program()?);
        command.env("IPFS_PATH", &self.folder);
        command.env("IPFS_TELEMETRY", "off");
        Ok(command)
    }

    fn run(&self, arguments: &[&str]) -> Result<String> {
        let output = self.command()?.args(arguments).output()?;
        let error = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "ipfs {arguments:?}: {error}");
        Ok(String::from_utf8(output.stdout)?)
    }
}

impl Drop for Repository {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}
