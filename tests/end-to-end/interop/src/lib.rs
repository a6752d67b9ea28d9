//! A small libp2p client written directly on the traits, to test our WebRTC against a listener
//! that is not ours: the development chain's, which is rust-libp2p on webrtc-rs.

mod noise;
#[cfg(target_family = "wasm")]
mod wasm;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use platform_core::{
    Address, Connection, DialOptions, Direction, Platform, SendState, Stream, prelude::*,
};

const PING: &str = "/ipfs/ping/1.0.0";
/// The listener answers only after our half-close, with our bytes in reverse.
const REVERSE: &str = "/reverse/1";

/// Runs every step against the listener at `address`, and reports each as it succeeds.
pub async fn check(platform: impl Platform, address: &str, report: impl Fn(&str)) -> Result<()> {
    let steps = steps(&platform, address.parse()?, report);
    platform.timeout(Duration::from_secs(120), steps).await?
}

async fn steps(platform: &impl Platform, address: Address, report: impl Fn(&str)) -> Result<()> {
    let peer = address.peer_id().context("the address has no peer id")?;
    let dial = platform.connect_multistream(&address, DialOptions::default());
    let mut substreams = Substreams {
        connection: dial.await?,
        inbound: Vec::new(),
    };

    let mut channel = substreams.open().await?;
    let fingerprints = substreams.connection.fingerprints();
    let fingerprints = fingerprints.context("the connection has no fingerprints")?;
    noise::handshake(platform, &mut channel, fingerprints, peer)
        .await
        .context("Noise")?;
    report(&format!("noise: authenticated {peer}"));

    let mut ping = substreams.open().await?;
    negotiate(&mut ping, PING).await?;
    let mut payload = [0; 32];
    // Only once: after a pong, rust-libp2p does not poll the substream until something else happens.
    platform.fill_random(&mut payload);
    write(&mut ping, &payload).await?;
    ensure!(read(&mut ping, 32).await? == payload, "a wrong pong");
    report("ping: answered by the listener");

    let mut pong = substreams.accept().await?;
    negotiate(&mut pong, PING).await?;
    let payload = read(&mut pong, 32).await?;
    write(&mut pong, &payload).await?;
    report("ping: answered the listener's, on its substream");

    let mut stream = substreams.open().await?;
    negotiate(&mut stream, REVERSE).await?;
    // More than either buffer holds, and many frames.
    let mut request = vec![0; 200_000];
    platform.fill_random(&mut request);
    write(&mut stream, &request).await?;
    stream.close_send();
    let mut reply = Vec::new();
    while let Some(bytes) = stream.fill(1).await? {
        reply.extend_from_slice(bytes);
        let length = bytes.len();
        stream.consume(length)?;
    }
    ensure!(reply.iter().eq(request.iter().rev()), "a wrong reply");
    let status = stream.status();
    ensure!(status.send == SendState::Closed, "not clean: {status:?}");
    report(&format!("half-close: read {} bytes after it", reply.len()));
    Ok(())
}

/// A connection, and the listener's substreams that came while one of ours was opening.
struct Substreams<C: Connection> {
    connection: C,
    inbound: Vec<C::Stream>,
}

impl<C: Connection> Substreams<C> {
    async fn open(&mut self) -> Result<C::Stream> {
        self.connection.open_substream()?;
        loop {
            match self.connection.next_substream().await? {
                (stream, Direction::Outbound) => return Ok(stream),
                (stream, Direction::Inbound) => self.inbound.push(stream),
            }
        }
    }

    async fn accept(&mut self) -> Result<C::Stream> {
        match self.inbound.pop() {
            Some(stream) => Ok(stream),
            None => Ok(self.connection.next_substream().await?.0),
        }
    }
}

/// multistream-select, in which both sides say the same when they agree at once.
async fn negotiate(stream: &mut impl Stream, protocol: &str) -> Result<()> {
    let mut lines = Vec::new();
    for name in ["/multistream/1.0.0", protocol] {
        lines.push(u8::try_from(name.len() + 1)?);
        lines.extend(name.bytes().chain([b'\n']));
    }
    let exchange = async {
        write(stream, &lines).await?;
        read(stream, lines.len()).await
    };
    let answer = exchange
        .await
        .with_context(|| format!("negotiating {protocol}"))?;
    ensure!(answer == lines, "{protocol}: {}", answer.escape_ascii());
    Ok(())
}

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

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/light-clients.md")]
struct Guide;
