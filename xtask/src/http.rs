//! The `http` stage: platform-http's cases in JavaScript hosts, and the `fetch` example against nginx
//! and microsocks. The `native` stage runs the same cases natively and on the simulator.

mod example;
mod nginx;

use std::{
    fs,
    path::PathBuf,
    process::{ExitCode, Stdio},
};

use anyhow::{Context, Result, ensure};

use self::nginx::Nginx;
use crate::{
    package::bindgen,
    servers::site::Site,
    shell,
    tools::{self, Host, Loopback, Process, program},
};

const PACKAGE: &str = "http-conformance";

/// Each case has time limits of its own. This one, in seconds, is for a host that has itself hung.
const TIMEOUT: &str = "600";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Way {
    Streams,
    Fetch,
    /// `fetch`, in a module that wasm-bindgen's glue loads.
    Bindgen,
}

const RUNS: [(Host, Way); 13] = [
    (Host::Node, Way::Streams),
    (Host::NodeOldest, Way::Streams),
    (Host::Deno, Way::Streams),
    (Host::Bun, Way::Streams),
    (Host::Node, Way::Fetch),
    (Host::NodeOldest, Way::Fetch),
    (Host::Deno, Way::Fetch),
    (Host::Bun, Way::Fetch),
    (Host::Chromium, Way::Fetch),
    (Host::ChromiumWorker, Way::Fetch),
    (Host::Firefox, Way::Fetch),
    (Host::FirefoxWorker, Way::Fetch),
    (Host::Chromium, Way::Bindgen),
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run only in this host. It can be repeated
    #[arg(long)]
    host: Vec<Host>,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let mut site = Site::on(Loopback::new())?;
    let nginx = Nginx::start(&mut site)?;
    if args.host.is_empty() {
        example::test(&mut site, &nginx)?;
    }
    let is_wanted = |(host, _): &(Host, Way)| args.host.is_empty() || args.host.contains(host);
    run_cases(&site, &nginx, RUNS.into_iter().filter(is_wanted))?;
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn test() -> Result<()> {
    let with_streams = format!("platform-http -p {PACKAGE}");
    for packages in [&with_streams, "platform-http --no-default-features"] {
        let lint = format!("clippy --no-deps --lib -p {packages} -- -D warnings");
        shell::run(&mut tools::wasm_cargo(&lint)?)?;
    }
    run(Args { host: Vec::new() }).map(drop)
}

fn run_cases(site: &Site, nginx: &Nginx, runs: impl Iterator<Item = (Host, Way)>) -> Result<()> {
    tools::build_js_host()?;
    let module = site.folder.join("cases.wasm");
    // The build for wasm-bindgen would overwrite it.
    fs::copy(tools::build_wasm(PACKAGE, "dev")?, &module)?;
    let authority = site.folder.join("http-peer.pem");
    let mut peer = Process::spawn(site.network.command(program("http-peer")?).arg(&authority))?;
    let sites = peer.wait_for_line("sites ")?.replace("sites ", "");
    let manual = fs::read_to_string(shell::root().join("docs/hosts.md"))?;

    let mut failed = Vec::new();
    for (host, way) in runs {
        let mut runner = host.runner(&site.network)?;
        runner
            .args(["--timeout", TIMEOUT, "--trust"])
            .arg(&authority);
        let route = if way == Way::Streams {
            "streams"
        } else {
            "fetch"
        };
        runner.args(["tests/http/run.js", route, &sites, &nginx.moved_file()]);
        if way == Way::Bindgen {
            runner.args(build_with_glue(site)?);
        } else {
            runner.arg(&module);
        }
        let output = runner.stderr(Stdio::inherit()).output()?;
        let lines = String::from_utf8(output.stdout)?;
        let (passed, others): (Vec<_>, Vec<_>) =
            lines.lines().partition(|l| l.starts_with("passed "));
        eprintln!("{host}, {way:?}: {} cases passed", passed.len());
        for line in others {
            eprintln!("    {line}");
            if let Some(rest) = line.strip_prefix("deviation ") {
                let case = rest.split(' ').next().context("no case")?;
                let is_listed = manual.contains(&format!("`{case}`"));
                ensure!(
                    is_listed,
                    "docs/hosts.md does not list the deviation `{case}`"
                );
            }
        }
        if !output.status.success() || passed.is_empty() {
            failed.push((host, way));
        }
    }
    ensure!(failed.is_empty(), "the HTTP cases failed in {failed:?}");
    Ok(())
}

/// Gives the module and its glue.
fn build_with_glue(site: &Site) -> Result<[PathBuf; 2]> {
    let build = format!("build --lib -p {PACKAGE} --features backend-wasm/wasm-bindgen");
    let module = tools::built_module(&mut tools::wasm_cargo(&build)?)?;
    let folder = site.folder.join("glue");
    bindgen::generate(&module, "web", &folder)?;
    Ok(["app_bg.wasm", "app.js"].map(|name| folder.join(name)))
}
