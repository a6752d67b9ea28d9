//! `cargo xtask soak`: hundreds of connections against an unruly peer, on every backend at once.

use std::{
    fmt, fs,
    hash::{BuildHasher, RandomState},
    io::{BufRead, BufReader},
    num::NonZeroU32,
    path::PathBuf,
    process::{Command, ExitCode, Stdio},
    thread,
};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::{
    interop::{
        WEBRTC,
        listener::{Kind, address_of, js_libp2p},
    },
    tools::{self, Host, Loopback, Peer},
};

/// The faults of tests/clients/src/bin/soak/fault.rs, and what the soak must say of each.
const FAULTS: [(&str, &str); 8] = [
    ("skips-input", "of the download is wrong"),
    ("garbles-output", "the upload is not a prefix"),
    ("ends-input-early", "bytes missing from the download"),
    ("swallows-output", "bytes missing from the upload"),
    ("loses-wake-ups", "hang: "),
    ("leaks-memory", "growth in Rust heap"),
    ("leaks-sockets", "growth in descriptors"),
    ("leaks-timers", "growth in wakers"),
];

/// Those that are also put into substreams on a bad network.
const ON_SUBSTREAMS: [&str; 2] = ["garbles-output", "leaks-sockets"];

/// What it must also say in Node, which has more gauges.
const IN_NODE: [(&str, &str); 3] = [
    ("leaks-memory", "growth in JavaScript heap"),
    ("leaks-sockets", "growth in sockets"),
    ("leaks-timers", "growth in timers"),
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Start new rounds for this long.
    #[arg(long, default_value_t = 60)]
    seconds: u32,
    /// Repeat the plans of an earlier run.
    #[arg(long)]
    seed: Option<u64>,
    /// Give every dial the plan of the one with this number, to bring a failure back sooner.
    #[arg(long, requires = "seed")]
    dial: Option<u64>,
    /// How many are open at once, on each backend [default: 300, and 20 on a bad network].
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    connections: Option<u16>,
    /// Dial WebRTC and WebTransport, at a round trip of 20 ms with 2% loss.
    #[arg(long)]
    bad_network: bool,
    /// On that network, have js-libp2p echo so many substreams on each WebRTC connection.
    #[arg(long, value_name = "SUBSTREAMS", conflicts_with_all = ["bad_network", "seconds", "dial"])]
    js_libp2p: Option<NonZeroU32>,
    /// Run only these backends.
    backends: Vec<Backend>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Backend {
    AsyncStd,
    Tokio,
    /// backend-wasm in Node.
    Node,
}

/// Node has neither WebRTC nor WebTransport.
const NATIVE: &[Backend] = &[Backend::AsyncStd, Backend::Tokio];

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let is_bad = args.bad_network || args.js_libp2p.is_some();
    let backends = match args.backends.as_slice() {
        [] if is_bad => NATIVE,
        [] => Backend::value_variants(),
        chosen => chosen,
    };
    let is_native = backends.iter().all(|backend| NATIVE.contains(backend));
    ensure!(is_native || !is_bad, "Node has no WebRTC or WebTransport");
    let seed = args
        .seed
        .unwrap_or_else(|| RandomState::new().hash_one(()) >> 32);
    let connections = args.connections.unwrap_or(if is_bad { 20 } else { 300 });
    let dial = args.dial.map_or("null".into(), |dial| dial.to_string());
    let extra = format!(r#""dial":{dial},"bad_network":{}"#, args.bad_network);
    let settings = settings(seed, args.seconds, connections, &extra);
    if args.js_libp2p.is_some() {
        Kind::JsLibp2p.install()?;
    }
    let rigs = Rig::build(backends)?;
    println!("seed {seed}");
    each(&rigs, |rig| match args.js_libp2p {
        Some(substreams) => rig.against_js_libp2p(seed, connections, substreams.get()),
        None => rig.soak(&settings),
    })
    .with_context(|| format!("repeat it with `--seed {seed}`"))?;
    Ok(ExitCode::SUCCESS)
}

/// A short form of each soak, and then each fault, which must be found. The seed is fixed.
pub(crate) fn test() -> Result<()> {
    Kind::JsLibp2p.install()?;
    each(&Rig::build(Backend::value_variants())?, |rig| {
        rig.soak(&settings(1, 3, 200, r#""fault":null"#))?;
        for fault in FAULTS {
            rig.must_find(fault, 30, false)?;
        }
        if NATIVE.contains(&rig.backend) {
            rig.soak(&settings(1, 3, 4, r#""bad_network":true"#))?;
            rig.against_js_libp2p(1, 4, 200)?;
            let is_chosen = |fault: &(&str, &str)| ON_SUBSTREAMS.contains(&fault.0);
            for fault in FAULTS.into_iter().filter(is_chosen) {
                rig.must_find(fault, 2, true)?;
            }
        }
        Ok(())
    })
}

fn settings(seed: u64, seconds: u32, connections: u16, extra: &str) -> String {
    format!(r#"{{"seed":{seed},"seconds":{seconds},"connections":{connections},{extra}}}"#)
}

/// Runs `job` on all rigs at once.
fn each(rigs: &[Rig], job: impl Fn(&Rig) -> Result<()> + Sync) -> Result<()> {
    thread::scope(|scope| {
        let jobs: Vec<_> = rigs.iter().map(|rig| scope.spawn(|| job(rig))).collect();
        jobs.into_iter()
            .try_for_each(|job| job.join().ok().context("a job panicked")?)
    })
}

/// A backend's client, with a peer and a network of its own.
struct Rig {
    backend: Backend,
    /// The native program, or the wasm module.
    client: PathBuf,
    peer: Peer,
    network: Loopback,
}

impl Rig {
    fn build(backends: &[Backend]) -> Result<Vec<Self>> {
        let build = |&backend| {
            let client = if backend == Backend::Node {
                tools::build_js_host()?;
                tools::client_module("soak", "--release")?
            } else {
                tools::program("soak")?
            };
            let network = Loopback::new();
            let mut peer = Peer::start(&network)?;
            // The next peer of this process would write over the file.
            let authority = peer.authority.with_extension(format!("{backend}.pem"));
            fs::rename(&peer.authority, &authority)?;
            peer.authority = authority;
            Ok(Self {
                backend,
                client,
                peer,
                network,
            })
        };
        backends.iter().map(build).collect()
    }

    fn command(&self, settings: &str) -> Result<Command> {
        let mut command;
        if self.backend == Backend::Node {
            command = Host::Node.runner(&self.network)?;
            command.arg("--trust").arg(&self.peer.authority);
            command.arg("tests/clients/soak.js").arg(&self.client);
        } else {
            command = self.network.command(&self.client);
            // The heap's allowance counts on this number.
            command
                .envs(["ASYNC_STD_THREAD_COUNT", "TOKIO_WORKER_THREADS"].map(|name| (name, "2")));
            command
                .arg(self.backend.to_string())
                .arg(&self.peer.authority);
        }
        command.args([self.peer.address("control")?, settings]);
        Ok(command)
    }

    fn must_find(
        &self,
        (fault, sign): (&str, &str),
        connections: u16,
        bad_network: bool,
    ) -> Result<()> {
        let extra = format!(r#""fault":"{fault}","bad_network":{bad_network}"#);
        let mut command = self.command(&settings(1, 0, connections, &extra))?;
        let output = command.stderr(Stdio::inherit()).output()?;
        let (backend, said) = (self.backend, String::from_utf8_lossy(&output.stdout));
        let mut more = IN_NODE
            .iter()
            .filter(|more| backend == Backend::Node && more.0 == fault);
        ensure!(
            !output.status.success()
                && said.contains(sign)
                && more.all(|more| said.contains(more.1)),
            "{backend}: the soak did not find the fault {fault}:\n{said}"
        );
        println!("{backend}: found the fault {fault}");
        Ok(())
    }

    fn against_js_libp2p(&self, seed: u64, connections: u16, substreams: u32) -> Result<()> {
        let mut listener = js_libp2p(&self.network)?;
        let address = address_of(&mut listener, WEBRTC)?;
        let job = format!(r#""libp2p":{{"address":"{address}","substreams":{substreams}}}"#);
        let outcome = self.soak(&settings(seed, 0, connections, &job));
        outcome.with_context(|| format!("js-libp2p said:\n{}", listener.tail()))
    }

    fn soak(&self, settings: &str) -> Result<()> {
        let backend = self.backend;
        let mut client = self.command(settings)?.stdout(Stdio::piped()).spawn()?;
        let output = client.stdout.take().context("the client has no output")?;
        for line in BufReader::new(output).lines() {
            println!("{backend}: {}", line?);
        }
        let status = client.wait()?;
        ensure!(status.success(), "the soak failed on {backend}: {status}");
        Ok(())
    }
}
