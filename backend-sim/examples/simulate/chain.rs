//! A toy chain, and a node that tells of its tip in lines of text, as an Electrum server does.
//!
//! It answers `ping` with `pong`. After `subscribe` it sends `tip NUMBER`, at once and for each new block.

use std::{error::Error, time::Duration};

use backend_sim::{SimPlatform, SimStream};
use platform_core::{Clock, Instant, Transport, prelude::*};

pub(crate) const PORT: u16 = 50001;
const BLOCK_SECONDS: u64 = 6;

/// The number of the true chain's last block.
pub(crate) fn tip(clock: &impl Clock) -> u64 {
    clock.now().since_origin().as_secs() / BLOCK_SECONDS
}

/// An honest node.
pub(crate) async fn node(host: SimPlatform) {
    let mut listener = host.listen(Transport::Tcp, PORT).expect("the port is free");
    while let Ok(stream) = listener.accept().await {
        let clock = host.clone();
        // A client that goes away is no failure of the node's.
        host.spawn("serve", async { drop(serve(clock, stream).await) });
    }
}

async fn serve(clock: SimPlatform, mut stream: SimStream) -> Result<(), Box<dyn Error>> {
    let (mut is_subscribed, mut told, mut line) = (false, None, Vec::new());
    loop {
        let tip = tip(&clock);
        if is_subscribed && told.replace(tip) != Some(tip) {
            stream.send(format!("tip {tip}\n").as_bytes())?;
        }
        let next_block = Instant::from_origin(Duration::from_secs((tip + 1) * BLOCK_SECONDS));
        let Ok(arrived) = clock
            .timeout(next_block - clock.now(), stream.fill(1))
            .await
        else {
            continue;
        };
        let arrived = arrived?.ok_or("the client has left")?.to_vec();
        stream.consume(arrived.len())?;
        for byte in arrived {
            line.push(byte);
            match &line[..] {
                b"ping\n" => stream.send(b"pong\n")?,
                b"subscribe\n" => is_subscribed = true,
                _ => continue,
            }
            line.clear();
        }
    }
}
