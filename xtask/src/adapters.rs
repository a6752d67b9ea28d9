//! The `adapters` stage: jsonrpsee, hyper and libp2p on our platforms, against anvil, a jsonrpsee
//! server, nginx, microsocks and kubo.

mod client;
pub(crate) mod nginx;

use anyhow::{Context, Result, ensure};

use self::{client::Client, nginx::Nginx};
use crate::{
    interop::kubo::Kubo,
    servers::site::Site,
    shell,
    tools::{self, Host, Process, anvil, program},
};

const NATIVE: [Client; 2] = [Client::AsyncStd, Client::Tokio];
const NODE: Client = Client::Wasm(Host::Node);
const CHROMIUM: Client = Client::Wasm(Host::Chromium);

pub(crate) fn test() -> Result<()> {
    let lint = "clippy -p adapter-checks --lib -- -D warnings";
    shell::run(&mut tools::wasm_cargo(lint)?)?;
    client::build_module()?;

    let kubo = Kubo::start()?;
    let mut site = Site::on(kubo.network().clone())?;
    let websocket = kubo.address("ws")?;
    let nginx = Nginx::start(&mut site, &websocket)?;
    json_rpc(&site)?;
    http(&mut site, &nginx)?;
    swarm(&site, &kubo, &nginx)
}

fn json_rpc(site: &Site) -> Result<()> {
    for is_anvil in [false, true] {
        let serve = || {
            if is_anvil {
                return anvil::spawn(&site.network, 0, &[]);
            }
            let mut server = site.network.command(program("adapter-checks")?);
            Process::serve(server.args(["--tokio", "serve"]))
        };
        for client in NATIVE.into_iter().chain([NODE, CHROMIUM]) {
            let (server, url) = serve()?;
            let mut client = client.start(site, &["rpc", &url])?;
            client.wait_for_line("kill the server")?;
            server.kill();
            client::expect_pass(client)?;
        }
        let (_server, url) = serve()?;
        example(site, "rpc", &[&url, "eth_chainId"], "\"0x7a69\"")?;
    }
    Ok(())
}

fn http(site: &mut Site, nginx: &Nginx) -> Result<()> {
    let proxy = site.microsocks()?;
    for client in NATIVE {
        for (url, version) in &nginx.sites {
            client.run(site, &["pool", url, version])?;
            client.run(site, &["--proxy", &proxy, "pool", url, version])?;
        }
    }
    // The first site speaks HTTP/1.1, and the last speaks it to those who offer no more.
    let [(plain, _), .., (secure, _)] = &nginx.sites;
    for url in [plain, secure] {
        NODE.run(site, &["http1", url])?;
    }
    example(site, "get", &[&format!("{plain}/protocol")], "HTTP/1.1")
}

fn swarm(site: &Site, kubo: &Kubo, nginx: &Nginx) -> Result<()> {
    let [tcp, websocket, webrtc, webtransport] =
        ["tcp", "ws", "webrtc-direct", "webtransport"].map(|name| kubo.address(name));
    let (tcp, websocket) = (tcp?, websocket?);
    let (_, peer) = websocket.split_once("/p2p/").context("no peer id")?;
    let secure = format!("/dns/localhost/tcp/{}/tls/ws/p2p/{peer}", nginx.wss_port);
    let addresses = [&*tcp, &websocket, &secure, &webrtc?, &webtransport?];

    for (client, has) in [
        (Client::AsyncStd, [true; 5]),
        (Client::Tokio, [true; 5]),
        (NODE, [true, true, true, false, false]),
        (CHROMIUM, [false, true, true, true, true]),
    ] {
        let said = client.run(site, &[&["swarm"][..], &addresses].concat())?;
        for (address, has) in addresses.into_iter().zip(has) {
            let line = format!("{address} {}", if has { "kubo/" } else { "-" });
            ensure!(said.contains(&line), "no `{line}` in:\n{said}");
        }
    }
    let said = Client::Tokio.run(site, &["dnsaddr", &tcp])?;
    ensure!(said.contains(&format!("{tcp} kubo/")), "{said}");

    let stray = crate::interop::with_stray_certhash(addresses[4]);
    let mut refused = Client::AsyncStd.start(site, &["swarm", &stray])?;
    refused.wait_for_line("Expected WebTransport certhashes")?;

    for address in [addresses[0], addresses[3], addresses[4]] {
        example(site, "identify", &["--allow-private", address], "kubo/")?;
    }
    let mut wary = site.network.command(tools::example("identify")?);
    Process::spawn(wary.arg(&tcp))?.wait_for_line("forbids private")?;
    Ok(())
}

fn example(site: &Site, name: &str, arguments: &[&str], expected: &str) -> Result<()> {
    let mut command = site.network.command(tools::example(name)?);
    eprintln!("$ {name} {}", arguments.join(" "));
    let mut example = Process::spawn(command.args(arguments))?;
    let (status, said) = (example.wait_for_exit()?, example.tail());
    let has_it = example
        .lines()
        .iter()
        .any(|line| line.starts_with(expected));
    ensure!(status.success() && has_it, "{status}:\n{said}");
    Ok(())
}
