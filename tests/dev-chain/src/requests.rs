//! The protocols with one request and one response on a substream.

use std::sync::Arc;

use anyhow::{Context, Result};
use futures::{AsyncReadExt, AsyncWriteExt};
use libp2p::Stream;
use parity_scale_codec::{Compact, Encode};
use prost::Message;

use crate::{chain::Chain, message};

const MOST_BLOCKS: u32 = 128;

#[derive(Clone, Copy)]
pub(crate) enum Request {
    Blocks,
    Warp,
    Proof,
    /// Not Substrate's: answers only after the client's half-close, with its bytes reversed.
    Reverse,
}

pub(crate) async fn answer(chain: Arc<Chain>, request: Request, mut stream: Stream) -> Result<()> {
    let respond = match request {
        Request::Blocks => blocks,
        Request::Warp => warp,
        Request::Proof => proof,
        Request::Reverse => return reverse(stream).await,
    };
    let response = respond(&chain, &message::read(&mut stream).await?)?;
    message::write(&mut stream, &response).await?;
    Ok(stream.close().await?)
}

async fn reverse(mut stream: Stream) -> Result<()> {
    let mut bytes = Vec::new();
    // One more, or a request of the full size would be answered before its half-close.
    let mut limited = (&mut stream).take(message::LIMIT as u64 + 1);
    let length = limited.read_to_end(&mut bytes).await?;
    anyhow::ensure!(length <= message::LIMIT, "a request above the limit");
    bytes.reverse();
    message::write_all(&mut stream, &bytes).await?;
    Ok(stream.close().await?)
}

#[derive(Message)]
struct BlocksRequest {
    #[prost(bytes, optional, tag = "2")]
    hash: Option<Vec<u8>>,
    #[prost(bytes, tag = "3")]
    number: Vec<u8>,
    #[prost(bool, tag = "5")]
    descending: bool,
    #[prost(uint32, optional, tag = "6")]
    most: Option<u32>,
}

#[derive(Message)]
struct BlocksResponse {
    #[prost(message, repeated, tag = "1")]
    blocks: Vec<BlockData>,
}

#[derive(Message)]
struct BlockData {
    #[prost(bytes, tag = "1")]
    hash: Vec<u8>,
    #[prost(bytes, tag = "2")]
    header: Vec<u8>,
}

fn blocks(chain: &Chain, request: &[u8]) -> Result<Vec<u8>> {
    let request = BlocksRequest::decode(request)?;
    let start = match request.hash {
        Some(hash) => chain.find(&hash).context("unknown block")?.number,
        None => u32::from_le_bytes(request.number[..].try_into()?),
    };
    let all = chain.blocks.borrow();
    let blocks = (0..request.most.unwrap_or(MOST_BLOCKS).min(MOST_BLOCKS))
        .map_while(|step| match request.descending {
            true => start.checked_sub(step),
            false => start.checked_add(step),
        })
        .map_while(|number| all.get(number as usize))
        .map(|block| BlockData {
            hash: block.hash.into(),
            header: block.header.clone(),
        })
        .collect();
    Ok(BlocksResponse { blocks }.encode_to_vec())
}

/// With no change of authority, the newest justification proves the chain from any start.
fn warp(chain: &Chain, _start: &[u8]) -> Result<Vec<u8>> {
    let block = chain.finalized();
    let vote = chain.vote(&block);
    let precommits = vec![(vote.target, vote.signature, vote.voter)];
    let no_ancestries = Compact(0u32);
    let justification = (vote.round, vote.target, precommits, no_ancestries).encode();
    let (one_fragment, is_finished) = (Compact(1u32).encode(), vec![1]);
    Ok([one_fragment, block.header, justification, is_finished].concat())
}

/// A request of the light protocol, or its response: the two have the same shape.
#[derive(Message)]
struct Light {
    #[prost(message, optional, tag = "1")]
    call: Option<LightBody>,
    #[prost(message, optional, tag = "2")]
    read: Option<LightBody>,
}

#[derive(Message)]
struct LightBody {
    /// The block's hash in a request, and the proof in a response.
    #[prost(bytes, tag = "2")]
    bytes: Vec<u8>,
}

fn proof(chain: &Chain, request: &[u8]) -> Result<Vec<u8>> {
    let mut light = Light::decode(request)?;
    for body in light.call.iter_mut().chain(&mut light.read) {
        let block = chain.find(&body.bytes).context("unknown block")?;
        body.bytes = chain.state.proof(block.slot);
    }
    Ok(light.encode_to_vec())
}
