//! The client under test. It knows nothing of the simulator, and runs on any backend.

use std::{error::Error, time::Duration};

use platform_core::{Address, DialOptions, Platform, prelude::*};

use crate::chain::{HEADER_SIZE, Header};

const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_secs(1);

/// What the client does with a connection whose request has timed out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OnTimeout {
    /// The bug. The reply can still come, and is then taken for the answer to the next request.
    KeepConnection,
    Redial,
}

/// Follows the chain for `duration`, asking each peer in turn, and gives the last header.
pub(crate) async fn sync<P: Platform>(
    platform: P,
    peers: &[Address],
    duration: Duration,
    on_timeout: OnTimeout,
) -> Result<Header, Box<dyn Error>> {
    let (mut tip, end) = (Header::default(), platform.now() + duration);
    let mut streams: Vec<_> = peers.iter().map(|_| None).collect();
    while platform.now() < end {
        for (peer, stream) in peers.iter().zip(&mut streams) {
            let asking = ask(&platform, peer, stream, tip.number + 1);
            match platform.timeout(PATIENCE, asking).await {
                Ok(Ok(headers)) => {
                    for header in headers {
                        if header.parent_hash != tip.hash() {
                            let (sent, wanted) = (header.number, tip.number + 1);
                            return Err(format!(
                                "{peer} is taken for a liar: it sent header {sent}, not {wanted}"
                            )
                            .into());
                        }
                        tip = header;
                    }
                }
                Err(_) if on_timeout == OnTimeout::KeepConnection => {}
                Err(_) | Ok(Err(_)) => *stream = None,
            }
        }
        platform.sleep(PAUSE).await;
    }
    Ok(tip)
}

async fn ask<P: Platform>(
    platform: &P,
    peer: &Address,
    stream: &mut Option<P::Stream>,
    first: u64,
) -> Result<Vec<Header>, Box<dyn Error>> {
    let stream = match stream {
        Some(stream) => stream,
        none => none.insert(
            platform
                .connect_stream(peer, DialOptions::default())
                .await?,
        ),
    };
    stream.send(&first.to_be_bytes())?;
    let count = stream.fill(1).await?.ok_or("the peer has left")?[0];
    let size = 1 + usize::from(count) * HEADER_SIZE;
    let reply = stream.fill(size).await?.ok_or("the peer has left")?;
    let headers = reply[1..size]
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(Header::decode)
        .collect();
    stream.consume(size)?;
    Ok(headers)
}
