//! The `interop` stage: our client against libp2p listeners that are not ours.
//!
//! `XTASK_INTEROP=TEXT` runs only the cases whose name contains the text.

pub(crate) mod kubo;
pub(crate) mod listener;

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::Instant,
};

use anyhow::{Result, ensure};

use self::listener::{Kind, Listener};
use crate::tools::{self, Host, Loopback, Process, program};

pub(crate) const WEBRTC: &str = "webrtc-direct";
const WEBTRANSPORT: &str = "webtransport";

/// Adds the multihash of 32 zeros, which is no certificate's.
pub(crate) fn with_stray_certhash(address: &str) -> String {
    let stray = "/certhash/uEiAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";
    address.replace("/p2p/", &format!("{stray}/p2p/"))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Client {
    Native,
    Browser(Host),
    Smoldot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Aim {
    /// All that the listener can serve.
    Exchange,
    Idle,
    /// Substreams come and go, through a relay that delays and loses datagrams.
    LossyChurn,
    /// The address has one more hash, which TLS lets pass and Noise must not.
    StrayCerthash,
}

#[derive(Clone, Copy)]
struct Case(Kind, &'static str, Client, Aim);

/// The lanes run side by side, because an idle spell only waits.
fn lanes() -> Vec<Vec<Case>> {
    use {Aim::*, Client::*};
    let mut lanes = Vec::new();
    let mut busy = vec![Case(Kind::Litep2p, WEBRTC, Smoldot, Exchange)];
    for kind in Kind::ALL {
        lanes.push(vec![Case(kind, WEBRTC, Native, Idle)]);
        let clients = [Native, Browser(Host::Chromium)];
        busy.extend(clients.map(|client| Case(kind, WEBRTC, client, Exchange)));
    }
    let churn = |kind| Case(kind, WEBRTC, Browser(Host::Chromium), LossyChurn);
    lanes.push(Kind::ALL.map(churn).into());
    lanes.push(vec![Case(Kind::Kubo, WEBRTC, Native, LossyChurn)]);
    lanes.push(vec![Case(Kind::Kubo, WEBTRANSPORT, Native, Idle)]);
    for client in [Native, Browser(Host::ChromiumWorker)] {
        let aims = [Exchange, StrayCerthash];
        busy.extend(aims.map(|aim| Case(Kind::Kubo, WEBTRANSPORT, client, aim)));
    }
    lanes.push(busy);
    lanes
}

pub(crate) fn test() -> Result<()> {
    let filter = env::var("XTASK_INTEROP").unwrap_or_default();
    let mut lanes = lanes();
    for lane in &mut lanes {
        lane.retain(|case| case.name().contains(&filter));
    }
    let cases = lanes.concat();
    ensure!(!cases.is_empty(), "no case has `{filter}` in its name");

    // Built here, so that no case's time includes that.
    program("interop")?;
    program("platform-peer")?;
    let any = |is_wanted: fn(Client) -> bool| cases.iter().any(|case| is_wanted(case.2));
    if any(|client| client == Client::Smoldot) {
        program("interop-smoldot")?;
    }
    let mut module = PathBuf::new();
    if any(|client| matches!(client, Client::Browser(_))) {
        tools::build_js_host()?;
        Host::Chromium.runner(&Loopback::host())?;
        module = tools::client_module("interop", "--features libp2p")?;
    }
    for kind in Kind::ALL {
        if cases.iter().any(|case| case.0 == kind) {
            kind.install()?;
        }
    }

    let passes = |case: &&Case| case.passes(&module);
    let passed: usize = thread::scope(|scope| {
        let start = |lane| scope.spawn(move || <[_]>::iter(lane).filter(passes).count());
        let threads: Vec<_> = lanes.iter().map(Vec::as_slice).map(start).collect();
        threads.into_iter().flat_map(|thread| thread.join()).sum()
    });
    let failed = cases.len() - passed;
    println!("interop: {passed} passed, {failed} failed");
    ensure!(failed == 0, "{failed} interop cases failed");
    Ok(())
}

impl Case {
    fn name(self) -> String {
        let Self(kind, transport, client, aim) = self;
        let client = match client {
            Client::Native => "native".into(),
            Client::Browser(host) => host.to_string(),
            Client::Smoldot => "smoldot".into(),
        };
        format!("{} {transport} {client} {aim:?}", kind.name()).to_lowercase()
    }

    /// The client's steps, which docs/internals/interop.md describes.
    fn steps(self) -> &'static str {
        match self {
            Self(_, _, Client::Smoldot, _) => "fast-reader,slow-reader",
            Self(.., Aim::Idle) => "idle",
            Self(Kind::Kubo, .., Aim::LossyChurn) => "echo-churn",
            Self(.., Aim::LossyChurn) => "reverse-churn",
            Self(Kind::Kubo, ..) => "ping,echo,ping-half-closed,identify",
            Self(..) => "ping,answer-ping,reverse,call-back",
        }
    }

    /// Whether the listener has a fault under loss that a browser cannot avoid: see docs/internals/interop.md.
    fn may_be_interrupted(self) -> bool {
        self.0 == Kind::JsLibp2p
    }

    fn passes(self, module: &Path) -> bool {
        let (name, start) = (self.name(), Instant::now());
        let outcome = self.run(module);
        match &outcome {
            Ok(()) => println!("ok      {name} ({} s)", start.elapsed().as_secs()),
            Err(error) => println!("FAILED  {name}: {error:#}"),
        }
        outcome.is_ok()
    }

    fn run(self, module: &Path) -> Result<()> {
        let Self(kind, transport, _, aim) = self;
        let mut listener = Listener::start(kind)?;
        let mut address = listener.address(transport)?;
        if aim == Aim::StrayCerthash {
            address = with_stray_certhash(&address);
        }
        let mut relay = None;
        if aim == Aim::LossyChurn {
            let mut command = listener.network().command(program("platform-peer")?);
            let process = relay.insert(Process::spawn(command.args(["--relay", &address]))?);
            address = process.wait_for_line(transport)?;
        }
        let mut command = self.client(listener.network(), module)?;
        let mut client = Process::spawn(command.args([&address, self.steps()]))?;
        let status = client.wait_for_exit()?;
        let said = client.tail();
        let is_right = match aim {
            Aim::StrayCerthash => !status.success() && said.contains("does not vouch"),
            Aim::LossyChurn
                if self.may_be_interrupted() && said.contains("interrupted in round") =>
            {
                println!("note    {}: {}", self.name(), said.replace('\n', "; "));
                true
            }
            Aim::Exchange | Aim::Idle | Aim::LossyChurn => {
                let passed = |step| said.contains(&format!("passed {step}"));
                status.success() && self.steps().split(',').all(passed)
            }
        };
        let log = listener.process().tail();
        ensure!(is_right, "{status}\n{said}\nThe listener said:\n{log}");
        Ok(())
    }

    fn client(self, network: &Loopback, module: &Path) -> Result<Command> {
        Ok(match self.2 {
            Client::Native => network.command(program("interop")?),
            Client::Smoldot => network.command(program("interop-smoldot")?),
            Client::Browser(host) => {
                let mut runner = host.runner(network)?;
                runner.arg("tests/clients/interop.js").arg(module);
                runner
            }
        })
    }
}
