//! `cargo xtask autobahn` and its stage: message mode against servers that are not ours.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::{
    shell,
    tools::{self, Host, Loopback, Process, anvil, install, programs},
};

const FOLDER: &str = "tests/clients";
const AUTOBAHN: &str = "25.10.1";
/// All but those of compression.
const CASES: usize = 301;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only these clients.
    #[arg(default_values = ["native", "node"])]
    clients: Vec<Client>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Client {
    Native,
    Node,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let network = Loopback::new();
    for client in args.clients {
        autobahn(&network, client)?;
    }
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn test() -> Result<()> {
    let network = Loopback::new();
    for &client in Client::value_variants() {
        json_rpc(&network, client)?;
        autobahn(&network, client)?;
    }
    Ok(())
}

impl Client {
    /// Builds it, and gives the command that takes a job and a URL.
    fn command(self, network: &Loopback) -> Result<Command> {
        if self == Self::Native {
            return Ok(network.command(tools::program("websocket")?));
        }
        let module = tools::client_module("websocket", "")?;
        tools::build_js_host()?;
        let mut node = Host::Node.runner(network)?;
        node.arg(format!("{FOLDER}/websocket.js")).arg(module);
        Ok(node)
    }
}

fn json_rpc(network: &Loopback, client: Client) -> Result<()> {
    let mut command = client.command(network)?;
    let (_anvil, url) = anvil::spawn(network, 0, &[])?;
    shell::run(command.args(["json-rpc", &url]))
}

fn autobahn(network: &Loopback, client: Client) -> Result<()> {
    let mut command = client.command(network)?;
    let name = format!("{client:?}").to_lowercase();
    let reports = shell::target_dir().join("autobahn").join(&name);
    let script = format!("{FOLDER}/autobahn/server.py");
    let mut python = network.command(python()?);
    let (mut server, url) = Process::serve(python.args(["-u", &script]).arg(&reports))?;
    shell::run(command.args(["autobahn", &url])).with_context(|| server.tail())?;

    // The last verdict comes once the server has seen the socket close.
    let verdicts = server.wait_for("every verdict", |server| {
        let lines = server.lines();
        let verdicts: Vec<_> = lines.iter().filter_map(|l| Verdict::parse(l)).collect();
        (verdicts.len() == CASES).then_some(verdicts)
    })?;
    server.tell("stop")?;
    ensure!(server.wait_for_exit()?.success(), "{}", server.tail());

    let mut counts = BTreeMap::<_, usize>::new();
    for verdict in &verdicts {
        *counts.entry(&verdict.behaviour).or_default() += 1;
    }
    let index = reports.join("index.html");
    println!("{name}: {counts:?}, in {}", index.display());
    let failed = verdicts.iter().filter(|verdict| !verdict.passes(client));
    let describe = |v: &Verdict| format!("{}: {}, closing {}", v.case, v.behaviour, v.closing);
    let failed: Vec<_> = failed.map(describe).collect();
    ensure!(failed.is_empty(), "Autobahn objects to {failed:#?}");
    Ok(())
}

struct Verdict {
    case: String,
    behaviour: String,
    closing: String,
}

impl Verdict {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.strip_prefix("verdict\t")?.split('\t').map(Into::into);
        Some(Self {
            case: fields.next()?,
            behaviour: fields.next()?,
            closing: fields.next()?,
        })
    }

    fn passes(&self, client: Client) -> bool {
        let is_good = |outcome: &str| matches!(outcome, "OK" | "INFORMATIONAL");
        // In Node the `ws` package reads the frames. docs/internals/interop.md says where it is not strict.
        let is_excused = client == Client::Node && self.behaviour == "NON-STRICT";
        (is_good(&self.behaviour) || is_excused) && is_good(&self.closing)
    }
}

/// Python 2.7, with Autobahn.
fn python() -> Result<PathBuf> {
    programs::chosen("XTASK_AUTOBAHN_PYTHON", || {
        let name = format!("autobahn-{AUTOBAHN}");
        let prefix = install::conda(&format!("{name}-python"), &["python=2.7", "pip"])?;
        let python = prefix.join("bin/python");
        install::once(&name, |folder| {
            std::fs::create_dir(folder)?;
            install::run_aside(
                shell::command(&python)
                    .args(["-m", "pip", "install", "--quiet", "--no-deps", "-r"])
                    .arg(format!("{FOLDER}/autobahn/requirements.txt")),
            )
        })?;
        Ok(python)
    })
}
