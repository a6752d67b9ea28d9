//! The checks of tests/alloy against anvil: directly, behind nginx's TLS, and through microsocks.

use anyhow::{Result, ensure};

use crate::{
    adapters::nginx::{AUTHORITY, Nginx},
    servers::site::Site,
    tools::{Host, Loopback, Process, anvil::Anvil, program},
};

/// Stands for an API key. No output may show it.
const KEY: &str = "sesame";

pub(super) fn test() -> Result<()> {
    let mut site = Site::on(Loopback::new())?;
    super::build_module("alloy-checks", &site.folder)?;
    let mut anvil = Anvil::start(&site.network, &["--block-time", "0.25"])?;
    let port = anvil.port;
    let tls_port = Nginx::start(&mut site, &format!("/ip4/127.0.0.1/tcp/{port}"))?.wss_port;
    let proxy = site.microsocks()?;
    let pin = site.openssl("x509 -in nginx.pem -noout -fingerprint -sha256")?;
    let pin = pin.rsplit('=').next().unwrap_or_default();

    let plain = |scheme| format!("{}/?key={KEY}", anvil.url(scheme));
    let secure = |scheme| format!("{scheme}://localhost:{tls_port}/?key={KEY}");
    let (ws, http, wss, https) = (plain("ws"), plain("http"), secure("wss"), secure("https"));
    let (plain, secure) = (format!("{ws} {http}"), format!("{wss} {https}"));
    let (pinned, proxied) = (format!("pin={pin}"), format!("proxy={proxy}"));
    let wrong_pin = format!("pin={}", "0".repeat(64));
    let wrong_login = proxied.replace('@', "wrong@");

    for job in [
        format!("calls {plain}"),
        format!("calls {pinned} {secure}"),
        format!("calls {proxied} {plain}"),
        format!("calls {proxied} {pinned} {secure}"),
        format!("fails:Tls {secure}"),
        format!("fails:Tls {wrong_pin} {secure}"),
        format!("fails:Proxy {wrong_login} {plain} {secure}"),
        format!("fails:Forbidden refuse-private {plain} {secure}"),
    ] {
        expect_pass(natively(&site, &job)?)?;
    }
    for job in [
        format!("calls {plain} {secure}"),
        format!("fails:Unsupported {pinned} {secure}"),
        format!("fails:Unsupported {proxied} {plain}"),
        format!("fails:Forbidden refuse-private {plain} {secure}"),
    ] {
        expect_pass(in_chromium(&site, &job)?)?;
    }

    outages(&mut anvil, natively(&site, &format!("outages {ws}"))?)?;
    let job = format!("outages {proxied} {pinned} {wss}");
    outages(&mut anvil, natively(&site, &job)?)?;
    outages(&mut anvil, in_chromium(&site, &format!("outages {ws}"))?)
}

/// It does not trust nginx's authority, so only a pin lets TLS succeed.
fn natively(site: &Site, job: &str) -> Result<Process> {
    eprintln!("$ natively: {job}");
    let mut command = site.network.command(program("alloy-checks")?);
    Process::spawn(command.args(job.split(' ')))
}

fn in_chromium(site: &Site, job: &str) -> Result<Process> {
    eprintln!("$ in Chromium: {job}");
    let mut runner = Host::Chromium.runner(&site.network)?;
    runner.arg("--trust").arg(site.folder.join(AUTHORITY));
    runner.arg("tests/alloy/run.js");
    runner.args(["app.js", "app_bg.wasm"].map(|name| site.folder.join(name)));
    Process::spawn(runner.args(job.split(' ')))
}

fn outages(anvil: &mut Anvil, mut client: Process) -> Result<()> {
    client.wait_for_line("kill the node")?;
    anvil.kill();
    client.wait_for_line("restart the node")?;
    anvil.restart()?;
    client.wait_for_line("freeze the node")?;
    anvil.freeze()?;
    client.wait_for_line("thaw the node")?;
    anvil.thaw()?;
    expect_pass(client)
}

fn expect_pass(mut client: Process) -> Result<()> {
    let (status, lines) = (client.wait_for_exit()?, client.lines());
    let has_passed = status.success() && lines.iter().any(|line| line == "passed");
    ensure!(has_passed, "{status}:\n{}", client.tail());
    let leak = lines.iter().find(|line| line.contains(KEY));
    ensure!(leak.is_none(), "the key shows in {leak:?}");
    Ok(())
}
