//! subxt's RPC methods against the development chain, with the `light-client` stage's two builds.

use anyhow::{Context, Result, ensure};

use crate::{
    light_client::{
        Host, Transport,
        chain::{Chain, blocks},
        client::Client,
    },
    tools::Process,
};

const BLOCKS: usize = 3;

pub(super) fn test() -> Result<()> {
    for host in [Host::Native, Host::Chromium] {
        follow(host).with_context(|| format!("subxt over wss, {host:?}"))?;
        println!("ok      subxt over wss, {host:?}");
    }
    Ok(())
}

/// Each block that either set of methods calls finalised has the hash and the value that the chain gave it.
fn follow(host: Host) -> Result<()> {
    let client = Client::build(host)?;
    let chain = Chain::start(&[])?;
    let mut client = Process::spawn(&mut client.subxt(&chain, Transport::Wss, BLOCKS)?)?;
    let status = client.wait_for_exit()?;
    ensure!(status.success(), "{status}\n{}", client.tail());

    let authored = chain.authored();
    for methods in ["chainHead", "legacy"] {
        let seen = blocks(&client, methods);
        let advances = seen.is_sorted_by(|a, b| a.number < b.number);
        ensure!(seen.len() == BLOCKS && advances, "{methods} gave {seen:?}");
        for block in seen {
            ensure!(authored.contains(&block), "not authored: {block:?}");
        }
    }
    client.wait_for_line(r#"runtime "dev""#).map(drop)
}
