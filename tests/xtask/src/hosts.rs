//! The conformance suite, and the transports' own tests, in each JavaScript runtime and browser.

use std::{fs, process::Stdio, time::Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::{
    conformance, shell,
    tools::{self, Host, Loopback, Peer},
};

const TRANSPORT_TESTS: &str = "./backend-wasm/js/test/transports";

/// Each trial has a watchdog. This limit, in seconds, is for a host that has itself hung.
const TIMEOUT: &str = "900";

pub(crate) fn test() -> Result<()> {
    test_transports()?;
    for &host in Host::value_variants() {
        // What these two share with their browser's other hosts is not run again.
        let filter = match host {
            Host::ChromiumNoV1 => Some("webrtc::"),
            Host::FirefoxWorker => Some("webtransport::"),
            _ => None,
        };
        let start = Instant::now();
        let lines = conformance(host, filter)?;
        conformance::check(&host.to_string(), &lines)?;
        check_documented(&lines)?;
        eprintln!("{host} took {} s", start.elapsed().as_secs());
    }
    Ok(())
}

/// Runs the trials whose names contain `filter`, and returns the line of each.
pub(crate) fn conformance(host: Host, filter: Option<&str>) -> Result<Vec<String>> {
    tools::build_js_host()?;
    let module = tools::build_wasm("host-conformance", "release")?;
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
    let sockets = ["sockets", "websocket"].map(|name| format!("{TRANSPORT_TESTS}/{name}.test.js"));
    let mocks = format!("{TRANSPORT_TESTS}/browser-mocks.test.js");
    let node = format!("--test --test-timeout=120000 {mocks}");
    let deno = "test --allow-all --no-check --no-config --no-lock --node-modules-dir=manual";
    let runs = [
        (Host::Node, &*node),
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
