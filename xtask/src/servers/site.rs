//! Starts the servers on loopback, and stops them.

use std::{
    fs::{self, File},
    net::TcpListener,
    ops::Range,
    path::PathBuf,
    process::{self, Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

use super::debian;
use crate::{
    shell,
    tools::{Loopback, Peer, install},
};

/// What both proxies ask for.
pub(super) const CREDENTIALS: &str = "wallet:sesame";
/// HAProxy's certificate, in the site's folder.
pub(super) const CERTIFICATE: &str = "server.pem";

const START_TIME: Duration = Duration::from_secs(120);

pub(crate) struct Site {
    servers: Vec<Child>,
    peer: Peer,
    pub(crate) network: Loopback,
    /// For settings, logs and the chain.
    pub(crate) folder: PathBuf,
    /// Below those that the system hands out by itself.
    ports: Range<u16>,
}

pub(crate) struct Litecoind {
    pub(super) port: u16,
    rpc_port: u16,
}

impl Site {
    pub(crate) fn on(network: Loopback) -> Result<Self> {
        let peer = Peer::start(&network)?;
        let folder = shell::target_dir().join(format!("servers-{}", process::id()));
        fs::create_dir_all(&folder)?;
        Ok(Self {
            servers: Vec::new(),
            peer,
            network,
            folder,
            ports: 21_000..22_000,
        })
    }

    pub(crate) fn free_port(&mut self) -> Result<u16> {
        let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok();
        self.ports.find(is_free).context("no port is free")
    }

    /// The port of the reference peer's echo on `transport`.
    pub(super) fn echo_port(&self, transport: &str) -> Result<u16> {
        let port = self.peer.address(transport)?.split('/').nth(4);
        Ok(port.context("the peer's address has no port")?.parse()?)
    }

    /// Its URL.
    pub(crate) fn microsocks(&mut self) -> Result<String> {
        let (port, login) = (self.free_port()?, CREDENTIALS.replace(':', " -P "));
        let arguments = format!("-i 127.0.0.1 -p {port} -u {login}");
        self.start("microsocks", "microsocks", &arguments, port)?;
        Ok(format!("socks5://{CREDENTIALS}@127.0.0.1:{port}"))
    }

    /// Its URL.
    pub(super) fn tinyproxy(&mut self) -> Result<String> {
        let (port, login) = (self.free_port()?, CREDENTIALS.replace(':', " "));
        let settings = format!("Listen 127.0.0.1\nPort {port}\nTimeout 600\nBasicAuth {login}\n");
        fs::write(self.folder.join("tinyproxy.conf"), settings)?;
        self.start("tinyproxy-bin", "tinyproxy", "-d -c tinyproxy.conf", port)?;
        Ok(format!("http://{CREDENTIALS}@127.0.0.1:{port}"))
    }

    /// TLS in front of the port `behind`. Gives its own port, and its certificate's SHA-256.
    pub(super) fn haproxy(&mut self, behind: u16, tls_options: &str) -> Result<(u16, String)> {
        if !self.folder.join(CERTIFICATE).exists() {
            self.openssl(&format!(
                "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost \
                 -addext basicConstraints=critical,CA:TRUE -out {CERTIFICATE} -keyout {CERTIFICATE}.key"
            ))?;
        }
        let port = self.free_port()?;
        let settings = format!(
            "global\n maxconn 16\nlisten front\n mode tcp\n \
             timeout connect 1m\n timeout client 10m\n timeout server 10m\n \
             bind 127.0.0.1:{port} ssl crt {CERTIFICATE} {tls_options}\n server echo 127.0.0.1:{behind}\n"
        );
        fs::write(self.folder.join("haproxy.cfg"), settings)?;
        self.start("haproxy", "haproxy", "-db -f haproxy.cfg", port)?;
        let line = self.fingerprint(CERTIFICATE)?;
        let (_, pin) = line
            .split_once('=')
            .context("openssl gave no fingerprint")?;
        Ok((port, pin.into()))
    }

    /// OpenSSL's server, with a new `key` as `req -newkey` takes it. Gives its port, and its certificate's
    /// fingerprint as OpenSSL prints it.
    pub(super) fn s_server(&mut self, key: &str, version: &str) -> Result<(u16, String)> {
        let port = self.free_port()?;
        let printed = self.self_signed(&port.to_string(), key)?;
        let arguments = format!(
            "s_server -rev {version} -accept 127.0.0.1:{port} -cert {port}.pem -key {port}.key \
             -cipher DEFAULT:@SECLEVEL=0"
        );
        self.start("openssl", "openssl", &arguments, port)?;
        Ok((port, printed))
    }

    /// Writes NAME.pem and NAME.key, with a new `key` as `req -newkey` takes it. Gives the fingerprint.
    pub(super) fn self_signed(&self, name: &str, key: &str) -> Result<String> {
        self.openssl(&format!(
            "req -x509 -newkey {key} -nodes -subj /CN=localhost -out {name}.pem -keyout {name}.key"
        ))?;
        self.fingerprint(&format!("{name}.pem"))
    }

    /// The SHA-256 of the certificate in `file`, as OpenSSL prints it.
    fn fingerprint(&self, file: &str) -> Result<String> {
        self.openssl(&format!("x509 -in {file} -noout -fingerprint -sha256"))
    }

    /// A node in regtest, which seeks no peers.
    pub(crate) fn litecoind(&mut self) -> Result<Litecoind> {
        let (port, rpc_port) = (self.free_port()?, self.free_port()?);
        let arguments = format!(
            "-regtest -datadir=. -connect=0 -listen=1 -bind=127.0.0.1:{port} -rpcport={rpc_port} \
             -dnsseed=0 -dns=0 -discover=0 -listenonion=0 -upnp=0 -disablewallet \
             -blockfilterindex=1 -peerblockfilters=1 -vbparams=mweb:-2:0"
        );
        self.start("litecoind", "litecoind", &arguments, port)?;
        Ok(Litecoind { port, rpc_port })
    }

    pub(crate) fn openssl(&self, arguments: &str) -> Result<String> {
        let mut openssl = shell::command(install::apt(&["openssl"], "openssl")?);
        self.output(openssl.args(arguments.split_whitespace()))
    }

    fn output(&self, command: &mut Command) -> Result<String> {
        let output = command.current_dir(&self.folder).output()?;
        let (line, errors) = (shell::describe(command), super::errors(&output));
        ensure!(output.status.success(), "`{line}` failed: {errors}");
        Ok(String::from_utf8(output.stdout)?.trim().into())
    }

    /// Returns once the server listens on `port`.
    pub(crate) fn start(
        &mut self,
        package: &str,
        program: &str,
        arguments: &str,
        port: u16,
    ) -> Result<()> {
        let log_path = self.folder.join(format!("{port}.log"));
        let log = File::create(&log_path)?;
        let server = debian::command(&self.network, package, program)?
            .args(arguments.split_whitespace())
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()
            .with_context(|| format!("cannot start {program}"))?;
        // No connect from here enters a network namespace, but its table of sockets can be read.
        let table = format!("/proc/{}/net/tcp", server.id());
        let listening = format!(":{port:04X} 00000000:0000 0A");
        let (server, began) = (self.servers.push_mut(server), Instant::now());
        while !fs::read_to_string(&table).is_ok_and(|table| table.contains(&listening)) {
            ensure!(
                server.try_wait()?.is_none() && began.elapsed() < START_TIME,
                "{program} did not start:\n{}",
                fs::read_to_string(&log_path)?
            );
            thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }
}

impl Litecoind {
    /// Where another server reaches its RPC. The node has written its cookie once a call has been answered.
    pub(super) fn rpc_url(&self, site: &Site) -> Result<String> {
        let cookie = fs::read_to_string(site.folder.join("regtest/.cookie"))?;
        Ok(format!("http://{cookie}@127.0.0.1:{}", self.rpc_port))
    }

    /// The result of a call over RPC.
    pub(crate) fn call(&self, site: &Site, call: &[&str]) -> Result<String> {
        let mut client = debian::command(&site.network, "litecoind", "litecoin-cli")?;
        let port = format!("-rpcport={}", self.rpc_port);
        client.args(["-regtest", "-datadir=.", "-rpcwait", &port]);
        site.output(client.args(call))
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        for server in &mut self.servers {
            let _ = server.kill();
            let _ = server.wait();
        }
        let _ = fs::remove_dir_all(&self.folder);
    }
}
