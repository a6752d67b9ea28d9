//! `cargo xtask soak`: hundreds of connections against an unruly peer, on every backend at once.

use std::{
    fmt, fs,
    hash::{BuildHasher, RandomState},
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Command, ExitCode, Stdio},
    thread,
};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::{
    shell,
    tools::{self, Host, Loopback, Peer},
};

/// The faults of tests/stress/soak/src/fault.rs, and what the soak must say of each.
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
    /// How many dials run at once, on each backend.
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u16).range(1..))]
    connections: u16,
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

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let backends = match args.backends.as_slice() {
        [] => Backend::value_variants(),
        chosen => chosen,
    };
    let seed = args
        .seed
        .unwrap_or_else(|| RandomState::new().hash_one(()) >> 32);
    let dial = args.dial.map_or("null".into(), |dial| dial.to_string());
    let extra = format!(r#""dial":{dial}"#);
    let settings = settings(seed, args.seconds, args.connections, &extra);
    let rigs = Rig::build(backends)?;
    println!("seed {seed}");
    let (seconds, connections) = (args.seconds, args.connections);
    let again = format!("--seed {seed} --seconds {seconds} --connections {connections}");
    each(&rigs, |rig| rig.soak(&settings))
        .with_context(|| format!("repeat it with `cargo xtask soak {again}`"))?;
    Ok(ExitCode::SUCCESS)
}

/// A short soak, and then each fault, which must be found. The seed is fixed.
pub(crate) fn test() -> Result<()> {
    each(&Rig::build(Backend::value_variants())?, |rig| {
        rig.soak(&settings(1, 3, 200, r#""fault":null"#))?;
        FAULTS.into_iter().try_for_each(|(fault, sign)| {
            let settings = settings(1, 0, 30, &format!(r#""fault":"{fault}""#));
            let output = rig.command(&settings)?.stderr(Stdio::inherit()).output()?;
            let (backend, said) = (rig.backend, String::from_utf8_lossy(&output.stdout));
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
        })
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
        if backends.iter().any(|backend| *backend != Backend::Node) {
            shell::run(&mut shell::cargo("build --package platform-soak"))?;
        }
        let build = |&backend| {
            let client = if backend == Backend::Node {
                tools::build_js_host()?;
                tools::build_wasm("soak-wasm", "release")?
            } else {
                shell::target_dir().join("debug/soak-native")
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
            command
                .arg("tests/stress/soak-wasm/soak.js")
                .arg(&self.client);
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
