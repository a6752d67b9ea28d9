//! The conformance suite, and the transports' own tests, in each JavaScript runtime and browser.

use std::{
    fs, iter,
    path::{Path, PathBuf},
    process::Stdio,
    sync::Mutex,
    thread,
    time::Instant,
};

use anyhow::{Context, Result, ensure};

use crate::{
    conformance, shell,
    tools::{self, Host, Loopback, Peer},
};

const TRANSPORT_TESTS: &str = "./backend-wasm/js/test/transports";

/// Each trial has a watchdog. This limit, in seconds, is for a host that has itself hung.
const TIMEOUT: &str = "900";

/// Each host, the slowest first, and the trials to run there. What a host shares with another of its
/// browser is not run again.
const RUNS: [(Host, Option<&str>); 11] = [
    (Host::Firefox, None),
    (Host::Chromium, None),
    (Host::ChromiumWorker, None),
    (Host::FirefoxRelay, Some("webrtc::")),
    (Host::ChromiumRelay, Some("webrtc::")),
    (Host::ChromiumNoV1, Some("webrtc::")),
    (Host::FirefoxWorker, Some("webtransport::")),
    (Host::Node, None),
    (Host::NodeOldest, None),
    (Host::Deno, None),
    (Host::Bun, None),
];

/// A host spends most of its time waiting.
const AT_ONCE: usize = 3;

pub(crate) fn test() -> Result<()> {
    // This also installs every host, before several threads ask for one.
    test_transports()?;
    let module = build_module()?;
    let runs = Mutex::new(RUNS.into_iter());
    let next = || runs.lock().ok()?.next();
    thread::scope(|scope| {
        let lane =
            || iter::from_fn(next).try_for_each(|(host, filter)| test_host(&module, host, filter));
        let lanes = [(); AT_ONCE].map(|()| scope.spawn(lane));
        (lanes.into_iter()).try_for_each(|lane| lane.join().ok().context("a lane panicked")?)
    })
}

fn test_host(module: &Path, host: Host, filter: Option<&str>) -> Result<()> {
    let start = Instant::now();
    let lines = run_suite(module, host, filter)?;
    conformance::check(&host.to_string(), &lines)?;
    eprintln!("{host} took {} s", start.elapsed().as_secs());
    check_documented(&lines)
}

/// Runs the trials whose names contain `filter`, and returns the line of each.
pub(crate) fn conformance(host: Host, filter: Option<&str>) -> Result<Vec<String>> {
    run_suite(&build_module()?, host, filter)
}

fn build_module() -> Result<PathBuf> {
    tools::build_js_host()?;
    tools::build_wasm("host-conformance", "release")
}

fn run_suite(module: &Path, host: Host, filter: Option<&str>) -> Result<Vec<String>> {
    let network = Loopback::new();
    let peer = Peer::start(&network)?;
    let output = host
        .runner(&network)?
        .args(["--timeout", TIMEOUT, "--trust"])
        .arg(&peer.authority)
        .arg("tests/wasm/hosts/conformance.js")
        .arg(module)
        .arg(peer.address("control")?)
        .args(filter)
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot start {host}"))?;
    let lines = String::from_utf8(output.stdout)?;
    ensure!(
        output.status.success(),
        "{host} did not finish the suite; its results until then:\n{lines}"
    );
    Ok(lines.lines().map(str::to_owned).collect())
}

fn test_transports() -> Result<()> {
    tools::build_js_host()?;
    let network = Loopback::new();
    let sockets = ["dialling", "sockets", "websocket"]
        .map(|name| format!("{TRANSPORT_TESTS}/{name}.test.js"));
    let mocks = format!("{TRANSPORT_TESTS}/browser-*.test.js {TRANSPORT_TESTS}/keep-alive.test.js");
    let node = format!("--test --test-timeout=120000 {mocks}");
    let deno = "test --allow-all --no-check --no-config --no-lock --node-modules-dir=manual";
    let runs = [
        (Host::Node, &*node),
        (Host::NodeOldest, "--test"),
        (Host::Deno, deno),
        (Host::Bun, "test --timeout=120000"),
    ];
    for (host, arguments) in runs {
        shell::run(
            network
                .command(host.program()?)
                .args(arguments.split(' '))
                .args(&sockets)
                .envs([("DENO_NO_UPDATE_CHECK", "1"), ("DO_NOT_TRACK", "1")]),
        )?;
    }
    for host in [Host::Chromium, Host::ChromiumNoV1, Host::Firefox] {
        let script = format!("{TRANSPORT_TESTS}/real-browser.js");
        shell::run(host.runner(&network)?.args(["--timeout", TIMEOUT, &script]))?;
    }
    Ok(())
}

/// Users must be able to read of every deviation that the suite lets pass.
fn check_documented(lines: &[String]) -> Result<()> {
    let manual = fs::read_to_string(shell::root().join("docs/hosts.md"))?;
    for line in lines {
        if let [_, _, _, case, "known deviation", ..] = line.split('\t').collect::<Vec<_>>()[..] {
            ensure!(
                manual.contains(&format!("`{case}`")),
                "docs/hosts.md does not list the known deviation `{case}`"
            );
        }
    }
    Ok(())
}
