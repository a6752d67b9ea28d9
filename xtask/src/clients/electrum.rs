//! The `electrum` example, against ElectrumX on litecoind.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::{
    servers::{
        self,
        electrumx::ElectrumX,
        site::{Litecoind, Site},
    },
    tools::{Loopback, Process},
};

/// BIP 173's example, and its script. A server is asked for a script's balance, so Litecoin's will do.
const ADDRESS: &str = "bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4";
const SCRIPT: &str = "0014751e76e8199196d454941c45d1b3a323f1433bd6";
/// Of each of regtest's first 149 blocks.
const REWARD: u64 = 50 * 100_000_000;

struct Lab {
    site: Site,
    node: Litecoind,
    /// ElectrumX's.
    port: u16,
    height: u64,
}

pub(crate) fn test() -> Result<()> {
    let mut site = Site::on(Loopback::new())?;
    let proxied = format!("--proxy {}", site.microsocks()?);
    let routes = [("", "direct.pin"), (&*proxied, "proxied.pin")];
    let mut lab = Lab {
        node: site.litecoind()?,
        port: site.free_port()?,
        site,
        height: 0,
    };
    lab.mine()?;
    let server = ElectrumX::start(&lab.site, &lab.node, "first", lab.port)?;

    // A first use that reaches no server learns nothing, so the files are still new after these.
    let wrong_password = proxied.replace('@', "x@");
    fails(lab.watch(&wrong_password, "proxied.pin")?, &["credentials"])?;
    let plain = format!("tcp://127.0.0.1:{} direct.pin {ADDRESS}", lab.port);
    let mut plain = servers::example(&lab.site, "electrum", &plain)?;
    fails(Process::spawn(&mut plain)?, &["pin a certificate on tcp"])?;

    let mut watchers = Vec::new();
    for (route, file) in routes {
        watchers.push(first_use(&mut lab, route, file, &server.fingerprint)?);
    }
    pin_files(&lab, &server.fingerprint)?;
    // With no close_notify, whether or not a proxy is between.
    server.process.kill();
    for watcher in watchers {
        fails(watcher, &["the session has ended", "connection lost"])?;
    }
    fails(lab.watch("", "direct.pin")?, &["refused"])?;

    let changed = ElectrumX::start(&lab.site, &lab.node, "second", lab.port)?;
    for (route, file) in routes {
        let words = ["certificate has changed", file, &hex(&changed.fingerprint)?];
        fails(lab.watch(route, file)?, &words)?;
        lab.holds_pin(file, &server.fingerprint)?;
    }
    Ok(())
}

/// Gives the example, which has learnt the pin, shown the balance and been told of a new block.
fn first_use(lab: &mut Lab, route: &str, file: &str, fingerprint: &str) -> Result<Process> {
    let mut watcher = lab.watch(route, file)?;
    watcher.wait_for_line(&lab.report()?)?;
    lab.holds_pin(file, fingerprint)?;
    lab.mine()?;
    watcher.wait_for_line(&lab.report()?)?;
    Ok(watcher)
}

/// A file either works or is refused with the reason, and is never written again.
fn pin_files(lab: &Lab, fingerprint: &str) -> Result<()> {
    let pin = hex(fingerprint)?;
    let notepad = format!("\u{feff}{fingerprint}\r\n");
    let powershell = notepad.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [(_, Vec<u8>, _); _] = [
        ("learnt.pin", format!("{pin}\n").into(), None),
        ("notepad.pin", notepad.into(), None),
        ("powershell.pin", powershell, Some("save it as UTF-8")),
        ("cut.pin", pin[..50].into(), Some("64 hex digits")),
        ("empty.pin", Vec::new(), Some("64 hex digits")),
    ];
    for (file, bytes, refusal) in files {
        let path = lab.site.folder.join(file);
        fs::write(&path, &bytes)?;
        let mut watcher = lab.watch("", file)?;
        match refusal {
            None => drop(watcher.wait_for_line(&lab.report()?)?),
            Some(words) => fails(watcher, &[file, words])?,
        }
        ensure!(fs::read(path)? == bytes, "{file} has been changed");
    }
    fails(lab.watch("", "no/folder.pin")?, &["cannot write the pin"])
}

fn fails(mut watcher: Process, words: &[&str]) -> Result<()> {
    let (status, output) = (watcher.wait_for_exit()?, watcher.tail());
    ensure!(
        status.code() == Some(1) && words.iter().all(|word| output.contains(word)),
        "expected a failure with {words:?}, but got {status}:\n{output}"
    );
    Ok(())
}

/// OpenSSL's fingerprint, as the example writes it.
fn hex(fingerprint: &str) -> Result<String> {
    let (_, digits) = fingerprint.split_once('=').context("no fingerprint")?;
    Ok(digits.replace(':', "").to_lowercase())
}

impl Lab {
    /// Adds a block whose reward goes to [`ADDRESS`].
    fn mine(&mut self) -> Result<()> {
        let call = ["generatetodescriptor", "1", &format!("raw({SCRIPT})")];
        self.node.call(&self.site, &call)?;
        self.height += 1;
        Ok(())
    }

    /// What the example must print for the node's last block.
    fn report(&self) -> Result<String> {
        let tip = self.node.call(&self.site, &["getbestblockhash"])?;
        let (height, balance) = (self.height, self.height * REWARD);
        Ok(format!("block {height} {tip}: {balance} sat"))
    }

    fn watch(&self, route: &str, file: &str) -> Result<Process> {
        let arguments = format!("{route} ssl://127.0.0.1:{} {file} {ADDRESS}", self.port);
        Process::spawn(&mut servers::example(&self.site, "electrum", &arguments)?)
    }

    fn holds_pin(&self, file: &str, fingerprint: &str) -> Result<()> {
        let stored = fs::read_to_string(self.site.folder.join(file))?;
        ensure!(stored.trim() == hex(fingerprint)?, "{file} holds {stored}");
        Ok(())
    }
}
