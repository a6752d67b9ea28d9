use std::{error::Error, time::Duration};

use adapter_hyper::Io;
use backend_sim::{Link, Sim, SimPlatform};
use http_conformance::{Host, Route, Sites, peer::Peer};
use platform_core::{BoxedPlatform, Spawn, Transport};

use crate::run_cases;

fn start_peer(sim: &Sim) -> Result<Sites, Box<dyn Error>> {
    let (node, peer) = (sim.host("node")?, Peer::default());
    let listen = |scheme: &str, port, protocols: &[&[u8]]| {
        let transport = if scheme == "https" {
            Transport::Tls
        } else {
            Transport::Tcp
        };
        let mut listener = node.listen(transport, port).unwrap().with_alpn(protocols);
        let is_h2c = protocols == [b"h2"];
        let (host, peer) = (node.clone(), peer.clone());
        node.spawn("listener", async move {
            while let Ok(stream) = listener.accept().await {
                let (io, spawner) = (Io::<SimPlatform>::new(stream), host.clone());
                let spawn = move |task| spawner.spawn("stream", task);
                let is_http2 = is_h2c || io.is_http2();
                host.spawn("connection", peer.clone().serve(io, is_http2, spawn));
            }
        });
        format!("{scheme}://node:{port}")
    };
    Ok(Sites {
        plain: listen("http", 1, &[]),
        secure: listen("https", 2, &[b"http/1.1"]),
        http2: listen("https", 3, &[b"h2", b"http/1.1"]),
        h2c: listen("http", 5, &[b"h2"]),
        other: listen("http", 4, &[]),
        pin: node.certificate_hash(),
    })
}

fn run_on(route: Route) {
    backend_sim::run(1, async |sim| {
        sim.set_default_link(Link::new(Duration::from_millis(1)));
        let platform = match route {
            Route::Browser => sim.browser("wallet")?,
            _ => sim.host("wallet")?,
        };
        let host = Host {
            without_tls: None,
            platform: BoxedPlatform::new(platform),
            route,
            sites: start_peer(&sim)?,
        };
        run_cases(&host).await;
        Ok(())
    })
    .unwrap();
}

#[test]
fn the_cases_hold_on_a_simulated_host() {
    run_on(Route::Native);
}

#[test]
fn the_cases_hold_in_a_simulated_browser() {
    run_on(Route::Browser);
}
