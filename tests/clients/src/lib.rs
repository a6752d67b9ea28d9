//! A small libp2p client written directly on the traits, to test WebRTC and WebTransport against
//! listeners that are not ours. docs/internals/interop.md describes the steps and the protocols.

#![cfg(feature = "libp2p")]

mod multistream;
mod noise;
mod serve;
mod session;
mod steps;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use platform_core::{Platform, ReadBuffer, SendState, Stream, prelude::*};

pub use session::Session;

/// Far above what any step takes, so that only a hang reaches it.
const PATIENCE: Duration = Duration::from_secs(100);

/// Connects to the listener at `address` and runs `steps`, which are separated by commas. It
/// reports each as it succeeds.
pub async fn check(
    platform: impl Platform,
    address: &str,
    steps: &str,
    report: impl Fn(&str),
) -> Result<()> {
    let address = address.parse()?;
    let connect = platform.timeout(PATIENCE, Session::connect(&platform, &address));
    let session = connect.await.context("noise")?.context("noise")?;
    report("passed noise");
    for step in steps.split(',') {
        let run = async { platform.timeout(PATIENCE, session.step(step)).await? };
        run.await.with_context(|| step.to_owned())?;
        report(&format!("passed {step}"));
    }
    Ok(())
}

/// The flush also ends a frame, so what is written next begins a new one.
async fn write(stream: &mut impl Stream, mut bytes: &[u8]) -> Result<()> {
    stream.send_from(&mut bytes).await?;
    Ok(stream.flush().await?)
}

async fn read(stream: &mut impl Stream, length: usize) -> Result<Vec<u8>> {
    let bytes = stream.fill(length).await?.context("the listener closed")?;
    let bytes = bytes[..length].to_vec();
    stream.consume(length)?;
    Ok(bytes)
}

async fn read_to_end(stream: &mut impl Stream) -> Result<Vec<u8>> {
    let mut all = Vec::new();
    while let Some(bytes) = stream.fill(1).await? {
        all.extend_from_slice(bytes);
        let length = bytes.len();
        stream.consume(length)?;
    }
    Ok(all)
}

/// Half-closes, reads to the listener's end, and requires that both directions ended cleanly.
async fn finish(stream: &mut impl Stream) -> Result<Vec<u8>> {
    stream.close_send();
    let rest = read_to_end(stream).await?;
    stream.close().await?;
    let status = stream.status();
    let is_clean = status.send == SendState::Closed && stream.read_buffer() == ReadBuffer::Closed;
    ensure!(is_clean, "not clean: {status:?}");
    Ok(rest)
}
