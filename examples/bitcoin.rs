//! The first steps of a Bitcoin light client: the handshake, every header, and the last block's
//! compact filter (BIP 157). It checks that the headers form a chain, but not their proof of work.
//!
//! `cargo run --example bitcoin -- --proxy socks5://127.0.0.1:9050 tcp://127.0.0.1:18444`

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use backend_async_std::AsyncStdPlatform;
use clap::Parser;
use data_encoding::HEXLOWER;
use platform_core::{Address, DialOptions, Limits, LocalPlatform, Stream, prelude::*};
use ring::digest::{SHA256, digest};

const PROTOCOL: u32 = 70015;
const SERVES_FILTERS: u8 = 1 << 6;
/// The magic, the command, and the payload's length and checksum.
const ENVELOPE: usize = 24;
const LARGEST_PAYLOAD: usize = 4_000_000;
/// A block's header, and the count of zero transactions that follows it.
const HEADER: usize = 81;
const FULL_BATCH: usize = 2000;
const PATIENCE: Duration = Duration::from_secs(60);

type Hash = [u8; 32];

/// Fetches the headers and the last compact filter from a Bitcoin or Litecoin node.
#[derive(Parser)]
struct Args {
    /// Dial through this proxy: `socks5://HOST:PORT` or `http://HOST:PORT`
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    /// The network's first four bytes. The default is regtest's, and Bitcoin's are f9beb4d9
    #[arg(long, value_name = "HEX", default_value = "fabfb5da")]
    magic: String,
    /// Such as `tcp://127.0.0.1:18444`
    address: String,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let magic = HEXLOWER.decode(args.magic.as_bytes()).ok();
    let magic = magic.and_then(|bytes| bytes.try_into().ok());
    let magic = magic.context("--magic must be 8 hex digits, in lower case")?;
    // A whole message fits in the read buffer, so a claim of a larger one is an error.
    let limits = Limits::default().with_read_buffer(ENVELOPE + LARGEST_PAYLOAD)?;
    let mut builder = AsyncStdPlatform::builder().limits(limits);
    if let Some(url) = args.proxy {
        builder = builder.proxy(url.parse().context("--proxy")?);
    }
    futures::executor::block_on(sync(builder.build(), &args.address.parse()?, magic))
}

async fn sync(platform: impl LocalPlatform, address: &Address, magic: [u8; 4]) -> Result<()> {
    let stream = platform
        .connect_stream(address, DialOptions::default())
        .await?;
    let mut node = Node {
        platform,
        stream,
        magic,
    };

    // We serve nothing, tell no addresses, have no name or blocks, and want no transactions.
    let (time, mut nonce) = (node.platform.unix_time().as_secs(), [0; 8]);
    node.platform.fill_random(&mut nonce);
    let version: [&[u8]; _] = [
        &PROTOCOL.to_le_bytes(),
        &[0; 8],
        &time.to_le_bytes(),
        &[0; 52],
        &nonce,
        &[0; 6],
    ];
    let theirs = node.ask("version", &version.concat(), "version").await?;
    let services = theirs.get(4).context("the node's version is cut off")?;
    ensure!(
        services & SERVES_FILTERS != 0,
        "the node serves no compact filters"
    );
    node.ask("verack", &[], "verack").await?;

    // A node that knows no hash of ours starts after the genesis block.
    let (mut height, mut tip) = (0_u32, Hash::default());
    loop {
        let locator: [&[u8]; _] = [&PROTOCOL.to_le_bytes(), &[1], &tip, &[0; 32]];
        let reply = node.ask("getheaders", &locator.concat(), "headers").await?;
        let (headers, rest) = after_count(&reply)?.as_chunks::<HEADER>();
        ensure!(rest.is_empty(), "a header is cut off");
        for header in headers {
            ensure!(
                height == 0 || header[4..36] == tip,
                "the chain breaks after block {height}"
            );
            (height, tip) = (height + 1, hash(&header[..80]));
        }
        if headers.len() < FULL_BATCH {
            break;
        }
    }
    ensure!(height > 0, "the node has no block after the genesis block");
    // Hashes are shown backwards, by custom.
    let shown = Vec::from_iter(tip.into_iter().rev());
    println!("height {height}\ntip {}", HEXLOWER.encode(&shown));

    // 0 is the type of the basic filter.
    let range: [&[u8]; _] = [&[0], &height.to_le_bytes(), &tip];
    let reply = node.ask("getcfilters", &range.concat(), "cfilter").await?;
    let filter = reply.strip_prefix(&[&[0], &tip[..]].concat()[..]);
    let filter = after_count(filter.context("the filter is another block's")?)?;
    println!("filter {}", HEXLOWER.encode(filter));

    Ok(node
        .platform
        .timeout(PATIENCE, node.stream.close())
        .await??)
}

struct Node<P: LocalPlatform> {
    platform: P,
    stream: P::Stream,
    magic: [u8; 4],
}

impl<P: LocalPlatform> Node<P> {
    /// Sends a message, and gives the payload of the next one whose command is `wanted`.
    async fn ask(&mut self, command: &str, payload: &[u8], wanted: &str) -> Result<Vec<u8>> {
        let clock = self.platform.clone();
        let exchange = async {
            self.send(command, payload).await?;
            loop {
                match self.receive().await? {
                    (name, payload) if name == padded(wanted) => return anyhow::Ok(payload),
                    (name, nonce) if name == padded("ping") => self.send("pong", &nonce).await?,
                    _ => {}
                }
            }
        };
        let reply = clock.timeout(PATIENCE, exchange).await;
        let reply = reply.unwrap_or_else(|elapsed| Err(elapsed.into()));
        reply.with_context(|| format!("no answer to {command}"))
    }

    /// This only queues. The next wait for input writes it.
    async fn send(&mut self, command: &str, payload: &[u8]) -> Result<()> {
        let length = u32::try_from(payload.len())?.to_le_bytes();
        let message: [&[u8]; _] = [
            &self.magic,
            &padded(command),
            &length,
            &hash(payload)[..4],
            payload,
        ];
        Ok(self.stream.send_from(&mut &message.concat()[..]).await?)
    }

    async fn receive(&mut self) -> Result<([u8; 12], Vec<u8>)> {
        const GONE: &str = "the node has hung up";
        let envelope = self.stream.fill(ENVELOPE).await?.context(GONE)?;
        ensure!(
            envelope[..4] == self.magic,
            "the peer is not on this network"
        );
        let length = u32::from_le_bytes(envelope[16..20].try_into()?);
        let end = ENVELOPE.saturating_add(length.try_into()?);
        let message = &self.stream.fill(end).await?.context(GONE)?[..end];
        let (command, payload) = (message[4..16].try_into()?, message[ENVELOPE..].to_vec());
        ensure!(
            message[20..24] == hash(&payload)[..4],
            "a message is damaged"
        );
        self.stream.consume(end)?;
        Ok((command, payload))
    }
}

fn padded(command: &str) -> [u8; 12] {
    std::array::from_fn(|at| command.as_bytes().get(at).copied().unwrap_or(0))
}

/// Skips the count in front of a list, which has 1, 3, 5 or 9 bytes.
fn after_count(bytes: &[u8]) -> Result<&[u8]> {
    let size = match bytes.first() {
        Some(0xfd) => 3,
        Some(0xfe) => 5,
        Some(0xff) => 9,
        _ => 1,
    };
    bytes.get(size..).context("a list is cut off")
}

fn hash(bytes: &[u8]) -> Hash {
    let twice = digest(&SHA256, digest(&SHA256, bytes).as_ref());
    std::array::from_fn(|at| twice.as_ref()[at])
}
