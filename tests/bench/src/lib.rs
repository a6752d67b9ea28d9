//! The work that every client does, natively and in wasm.
//!
//! A client opens with a hello that names the work, and the server answers with one byte. What
//! follows is timed.

#[cfg(not(target_family = "wasm"))]
pub mod native;
#[cfg(target_family = "wasm")]
mod wasm;

use std::{str::FromStr, sync::LazyLock};

use anyhow::{Context, Result, bail};
use platform_core::{Address, DialOptions, Messages, Network, Stream, prelude::*};

/// The usual size of a write, and of a WebSocket message.
pub const CHUNK: usize = 64 * 1024;
/// The size of the largest.
const LARGEST: usize = 16 << 20;
/// A letter for the work, and then its bytes and the size of a piece, in four bytes each.
pub const HELLO: usize = 9;
/// What is sent. It is static, so that a library that wants to own its data need not copy it.
pub static DATA: LazyLock<Vec<u8>> = LazyLock::new(|| vec![0x5a; LARGEST]);

/// What a client does with one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// Sends in pieces, and waits for one byte.
    Upload,
    /// Sends one byte, and receives.
    Download,
    /// Sends a piece and waits for as much in return, again and again.
    RoundTrips,
}

impl FromStr for Work {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "upload" => Ok(Self::Upload),
            "download" => Ok(Self::Download),
            "round-trips" => Ok(Self::RoundTrips),
            _ => bail!("no work is named `{name}`"),
        }
    }
}

/// A work, and how much of it.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// What is done.
    pub work: Work,
    /// The size of each write or message.
    pub piece: usize,
    /// What moves in all, each way. It is a multiple of `piece`.
    pub bytes: usize,
}

impl Load {
    /// So many pieces of that size.
    pub const fn new(work: Work, piece: usize, pieces: usize) -> Self {
        let bytes = piece * pieces;
        Self { work, piece, bytes }
    }

    /// Tells the server what will follow, and waits until it is ready.
    pub async fn announce(self, client: &mut impl Client) -> Result<()> {
        LazyLock::force(&DATA);
        let letter = match self.work {
            Work::Upload => b'U',
            Work::Download => b'D',
            Work::RoundTrips => b'E',
        };
        let [bytes, piece] = [self.bytes, self.piece].map(|size| (size as u32).to_le_bytes());
        let hello = [&[letter][..], &bytes, &piece].concat();
        client.send(&hello).await?;
        client.receive(1).await
    }

    /// Does what was announced.
    pub async fn run(self, client: &mut impl Client) -> Result<()> {
        let piece = &DATA[..self.piece];
        if self.work == Work::Download {
            client.send(&piece[..1]).await?;
            return client.receive(self.bytes).await;
        }
        for _ in 0..self.bytes / self.piece {
            client.send(piece).await?;
            if self.work == Work::RoundTrips {
                client.receive(self.piece).await?;
            }
        }
        match self.work {
            Work::RoundTrips => Ok(()),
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

    /// Makes the drop that follows free everything, where it would otherwise linger.
    fn abort(&mut self) {}
}

/// A stream of this project's.
#[derive(Debug)]
pub struct Ours<S>(pub S);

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
    fn abort(&mut self) {
        self.0.reset();
    }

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

impl<S: Stream> Client for Messages<S> {
    fn abort(&mut self) {
        self.reset();
    }

    async fn send(&mut self, data: &[u8]) -> Result<()> {
        Ok(self.send_ref(data).await?)
    }

    async fn receive(&mut self, mut bytes: usize) -> Result<()> {
        while bytes > 0 {
            let message = self.receive_ref().await?;
            bytes -= message.context("the server hung up")?.as_bytes().len();
        }
        Ok(())
    }
}
