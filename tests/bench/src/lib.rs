//! The work that every client does, natively and in wasm.
//!
//! A client opens with a hello that names the work, and the server answers with one byte. What
//! follows is timed.

#[cfg(target_family = "wasm")]
mod wasm;

use anyhow::{Context, Result};
use platform_core::{Address, DialOptions, Network, Stream, prelude::*};

/// The size of a write, and of a WebSocket message.
pub const CHUNK: usize = 64 * 1024;
/// The size of a small send, and of each half of a round trip.
pub const SMALL: usize = 64;
/// A letter for the work, and its size in bytes.
pub const HELLO: usize = 9;
/// What is sent. It is static, so that a library that wants to own its data need not copy it.
pub static DATA: &[u8] = &[0x5a; CHUNK];

/// What a client does with one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// Sends in chunks, and waits for one byte.
    Upload,
    /// Sends in small pieces, and waits for one byte.
    SmallSends,
    /// Sends one byte, and receives.
    Download,
    /// Sends a small piece and waits for its echo, again and again.
    RoundTrips,
}

impl Work {
    /// The name in the report.
    pub fn name(self) -> &'static str {
        match self {
            Self::Upload => "upload",
            Self::SmallSends => "64-byte sends",
            Self::Download => "download",
            Self::RoundTrips => "round trips",
        }
    }

    /// Tells the server what will follow, and waits until it is ready.
    pub async fn announce(self, client: &mut impl Client, bytes: usize) -> Result<()> {
        let letter = match self {
            Self::Upload | Self::SmallSends => b'U',
            Self::Download => b'D',
            Self::RoundTrips => b'E',
        };
        let mut hello = [letter; HELLO];
        hello[1..].copy_from_slice(&(bytes as u64).to_le_bytes());
        client.send(&hello).await?;
        client.receive(1).await
    }

    /// Moves `bytes`, which is a multiple of the piece that it sends.
    pub async fn run(self, client: &mut impl Client, bytes: usize) -> Result<()> {
        let piece = match self {
            Self::Download => {
                client.send(&DATA[..1]).await?;
                return client.receive(bytes).await;
            }
            Self::Upload => CHUNK,
            Self::SmallSends | Self::RoundTrips => SMALL,
        };
        for _ in 0..bytes / piece {
            client.send(&DATA[..piece]).await?;
            if self == Self::RoundTrips {
                client.receive(piece).await?;
            }
        }
        match self {
            Self::RoundTrips => Ok(()),
            _ => client.receive(1).await,
        }
    }
}

/// One way to use a connection.
pub trait Client {
    /// Sends `data`, or queues it.
    fn send(&mut self, data: &[u8]) -> impl Future<Output = Result<()>>;

    /// Sends all that is queued, and then takes and drops `bytes`.
    fn receive(&mut self, bytes: usize) -> impl Future<Output = Result<()>>;
}

/// A stream of this project's.
#[derive(Debug)]
pub struct Ours<S>(S);

impl<S: Stream> Ours<S> {
    /// Dials a stream, or the first substream of a connection.
    pub async fn dial(network: &impl Network<Stream = S>, address: &Address) -> Result<Self> {
        let options = DialOptions::default();
        if !address.transport().is_multistream() {
            return Ok(Self(network.connect_stream(address, options).await?));
        }
        let mut connection = network.connect_multistream(address, options).await?;
        connection.open_substream()?;
        Ok(Self(connection.next_substream().await?.0))
    }
}

impl<S: Stream> Client for Ours<S> {
    async fn send(&mut self, mut data: &[u8]) -> Result<()> {
        Ok(self.0.send_from(&mut data).await?)
    }

    async fn receive(&mut self, mut bytes: usize) -> Result<()> {
        while bytes > 0 {
            let unread = self.0.fill(1).await?.context("the server hung up")?;
            let taken = unread.len().min(bytes);
            self.0.consume(taken)?;
            bytes -= taken;
        }
        Ok(())
    }
}
