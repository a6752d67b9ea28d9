//! `interop-smoldot ADDRESS READER,READER…`: makes one request of the litep2p listener for each
//! reader, `fast-reader` or `slow-reader`, on a connection of its own.
//!
//! The listener serves no chain, so this uses smoldot's connections without its light client. Noise,
//! the framing and the request are smoldot's, and every byte passes through the adapter.

mod link;

use std::time::Duration;

use adapter_smoldot::SmoldotPlatform;
use anyhow::{Context, Result, bail, ensure};
use backend_async_std::AsyncStdPlatform;
use platform_core::{Address, Limits};
use smoldot::libp2p::collection::Event;

use link::SmoldotLink;

/// The listener's reply is the request 1,024 times: 600 KiB.
const REQUEST_SIZE: usize = 600;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [address, readers] = &arguments[..] else {
        bail!("usage: interop-smoldot ADDRESS READER,READER…");
    };
    for reader in readers.split(',') {
        let (limits, pause) = match reader {
            "fast-reader" => (Limits::default(), Duration::ZERO),
            // Frames pile up behind a buffer that is smaller than any of them.
            "slow-reader" => (
                Limits::default().with_read_buffer(4096)?,
                Duration::from_millis(20),
            ),
            _ => bail!("there is no {reader}"),
        };
        let platform = AsyncStdPlatform::builder().limits(limits).build();
        let address = address.parse()?;
        let asked = ask(SmoldotPlatform::new(platform), &address, pause);
        futures::executor::block_on(asked).with_context(|| reader.to_owned())?;
        println!("passed {reader}");
    }
    Ok(())
}

async fn ask(platform: link::Platform, address: &Address, pause: Duration) -> Result<()> {
    let mut link = SmoldotLink::dial(platform, address, pause).await?;
    let request: Vec<u8> = (0..=250).cycle().take(REQUEST_SIZE).collect();
    loop {
        match link.next_event().await? {
            Event::HandshakeFinished { id, peer_id } => {
                let named = address.peer_id().context("the address has no peer id")?;
                ensure!(peer_id.to_string() == named.to_string(), "another peer");
                let (name, request) = ("/repeat/1".into(), Some(request.clone()));
                (link.network).start_request(id, name, request, link::PATIENCE, 16 << 20);
            }
            Event::InboundNegotiated { substream_id, .. } => {
                link.network.reject_inbound(substream_id);
            }
            Event::Response { response, .. } => {
                ensure!(response? == request.repeat(1024), "a wrong reply");
                return Ok(());
            }
            Event::StartShutdown { reason, .. } => bail!("smoldot hung up: {reason:?}"),
            _ => {}
        }
    }
}
