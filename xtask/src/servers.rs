//! The `servers` stage: the `bitcoin` and `dial` examples against litecoind, microsocks, Tinyproxy,
//! HAProxy and OpenSSL.

mod debian;
pub(crate) mod electrumx;
pub(crate) mod site;

use std::{
    io::{Read, Write},
    process::{Command, Output, Stdio},
};

use anyhow::{Context, Result, ensure};

use self::site::{CREDENTIALS, Site};
use crate::tools::{self, Loopback};

/// More than the 2,000 headers that one message holds.
const BLOCKS: u32 = 2010;
const GREETING: &[u8] = b"there and back";

pub(crate) fn test() -> Result<()> {
    let mut site = Site::on(Loopback::new())?;
    let proxies = [site.microsocks()?, site.tinyproxy()?];
    bitcoin(&mut site, &proxies)?;
    transports(&mut site, &proxies)?;
    pinned_keys(&mut site)?;
    refusals(&mut site, &proxies)
}

/// The options for a direct dial, and for one through each proxy.
fn routes(proxies: &[String]) -> Vec<String> {
    let proxied = proxies.iter().map(|url| format!("--proxy {url}"));
    [String::new()].into_iter().chain(proxied).collect()
}

pub(crate) fn example(site: &Site, name: &str, arguments: &str) -> Result<Command> {
    eprintln!("$ {name} {arguments}");
    // A hang must end, and what is written on a hung pipe must fail.
    let mut command = site.network.command("timeout");
    command
        .arg("120")
        .arg(tools::example(name)?)
        .args(arguments.split_whitespace())
        .current_dir(&site.folder);
    Ok(command)
}

fn errors(output: &Output) -> String {
    format!(
        "{}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    )
}

/// What the example finds over the peer-to-peer protocol is what the node says over RPC.
fn bitcoin(site: &mut Site, proxies: &[String]) -> Result<()> {
    let node = site.litecoind()?;
    node.call(
        site,
        &["generatetodescriptor", &BLOCKS.to_string(), "raw(51)"],
    )?;
    node.call(site, &["syncwithvalidationinterfacequeue"])?;
    let tip = node.call(site, &["getbestblockhash"])?;
    let json = node.call(site, &["getblockfilter", &tip])?;
    let filter = json.split('"').skip_while(|word| *word != "filter").nth(2);
    let filter = filter.with_context(|| format!("no filter in {json}"))?;
    let expected = format!("height {BLOCKS}\ntip {tip}\nfilter {filter}\n");
    for route in routes(proxies) {
        let arguments = format!("{route} tcp://localhost:{}", node.port);
        let output = example(site, "bitcoin", &arguments)?.output()?;
        ensure!(output.status.success(), errors(&output));
        let found = String::from_utf8_lossy(&output.stdout);
        ensure!(
            found == expected,
            "expected\n{expected}but it found\n{found}"
        );
    }
    Ok(())
}

/// Every transport by every route, with HAProxy's TLS in front of the reference peer's echo.
fn transports(site: &mut Site, proxies: &[String]) -> Result<()> {
    let (tcp, ws) = (site.echo_port("tcp")?, site.echo_port("ws")?);
    let (tls, pin) = site.haproxy(tcp, "ssl-max-ver TLSv1.3")?;
    let (old_tls, _) = site.haproxy(tcp, "ssl-max-ver TLSv1.2")?;
    let (wss, _) = site.haproxy(ws, "")?;
    for route in routes(proxies) {
        for peer in [
            format!("tcp://localhost:{tcp}"),
            format!("ws://localhost:{ws}"),
            format!("--pin {pin} tls://localhost:{tls}"),
            format!("--pin {pin} tls://127.0.0.1:{old_tls}"),
            format!("--pin {pin} wss://localhost:{wss}"),
        ] {
            let arguments = format!("{route} --linger 0.1 {peer}");
            echoes(example(site, "dial", &arguments)?, true)?;
        }
        // The silence must outlast the echo's way on a busy machine.
        let arguments = format!("{route} --linger 3 tcp://localhost:{tcp}");
        echoes(example(site, "dial", &arguments)?, false)?;
    }
    let wrong = "0".repeat(64);
    for (options, words) in [
        (format!("--pin {wrong}"), "is not the pinned one"),
        // What OpenSSL makes by default, and so what Electrum servers mostly have.
        (format!("--ca {}", site::CERTIFICATE), "is an authority's"),
    ] {
        fails(site, &format!("{options} tls://localhost:{tls}"), words)?;
    }
    Ok(())
}

/// A right pin works, or the error names the kind of key.
fn pinned_keys(site: &mut Site) -> Result<()> {
    // The server gives up before it shows a key that it cannot use with us, so the error can only suggest it.
    const GUESS: Option<&str> = Some("such as P-521 or Ed448");
    for (key, refusals) in [
        ("rsa:2048", [None; 2]),
        ("ec -pkeyopt ec_paramgen_curve:P-256", [None; 2]),
        ("ec -pkeyopt ec_paramgen_curve:P-384", [None; 2]),
        ("ed25519", [None; 2]),
        ("rsa:1024", [Some("has an RSA key of 1024 bits"); 2]),
        (
            "ec -pkeyopt ec_paramgen_curve:P-521",
            [GUESS, Some("has a P-521 key")],
        ),
        ("ed448", [GUESS; 2]),
    ] {
        for (version, refusal) in ["-tls1_2", "-tls1_3"].into_iter().zip(refusals) {
            let (port, printed) = site.s_server(key, version)?;
            // TLS 1.2 does not tell the server that the input has ended.
            let arguments = format!("--linger 0.1 tls://localhost:{port}");
            let mut dial = example(site, "dial", &arguments)?;
            let output = dial.args(["--pin", &printed]).output()?;
            let errors = errors(&output);
            let is_right = match refusal {
                None => output.status.success(),
                Some(words) => errors.contains("TLS failed") && errors.contains(words),
            };
            ensure!(is_right, "with {key} and {version}: {errors}");
        }
    }
    Ok(())
}

fn refusals(site: &mut Site, proxies: &[String]) -> Result<()> {
    let (open, closed) = (site.echo_port("tcp")?, site.free_port()?);
    let [socks, http] = [&proxies[0], &proxies[1]];
    let (with, without) = (
        |url: &str| url.replace(CREDENTIALS, "wallet:wrong"),
        |url: &str| url.replace(&format!("{CREDENTIALS}@"), ""),
    );
    for (proxy, port, words) in [
        (with(socks), open, "it refused the credentials"),
        (without(socks), open, "it wants credentials"),
        (socks.clone(), closed, "connection refused: socks5://"),
        (with(http), open, "it refused the credentials"),
        (without(http), open, "it wants credentials"),
        (http.clone(), closed, "unreachable: http://"),
        (socks.replace("socks5", "http"), open, "proxy failed"),
        (http.replace("http", "socks5"), open, "proxy failed"),
    ] {
        let arguments = format!("--timeout 5 --proxy {proxy} tcp://127.0.0.1:{port}");
        fails(site, &arguments, words)?;
    }
    Ok(())
}

/// The input ends after the echo if it `waits`, and otherwise at once. These proxies would take a FIN that
/// left then for the end of both directions.
fn echoes(mut dial: Command, waits: bool) -> Result<()> {
    let piped = dial.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = piped.stderr(Stdio::piped()).spawn()?;
    let mut echo = [0; GREETING.len()];
    let mut input = child.stdin.take().context("no input")?;
    let output = child.stdout.as_mut().context("no output")?;
    let written = input.write_all(GREETING);
    let open_input = waits.then_some(input);
    let exchanged = written.and_then(|()| output.read_exact(&mut echo));
    drop(open_input);
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), errors(&output));
    exchanged.context("no echo")?;
    ensure!(echo == GREETING, "the echo was {}", echo.escape_ascii());
    Ok(())
}

fn fails(site: &Site, arguments: &str, words: &str) -> Result<()> {
    let output = example(site, "dial", arguments)?.output()?;
    let errors = errors(&output);
    let is_right = output.status.code() == Some(1) && errors.contains(words);
    ensure!(
        is_right,
        "expected a failure with `{words}`, but got {errors}"
    );
    ensure!(
        !errors.contains("wallet"),
        "the credentials show in {errors}"
    );
    Ok(())
}
