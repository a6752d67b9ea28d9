//! Substrate's notification protocols: block announcements and GRANDPA commits.

use std::sync::Arc;

use anyhow::Result;
use libp2p::Stream;
use parity_scale_codec::Encode;

use crate::{
    chain::{Chain, SET_ID},
    message,
};

#[derive(Clone, Copy)]
pub(crate) enum Topic {
    Blocks,
    Finality,
    Transactions,
}

/// Accepts a client's substream, and ignores what the client says on it.
pub(crate) async fn accept(chain: Arc<Chain>, topic: Topic, mut stream: Stream) -> Result<()> {
    message::read(&mut stream).await?;
    message::write(&mut stream, &handshake(&chain, topic)).await?;
    loop {
        message::read(&mut stream).await?;
    }
}

/// Tells a client of each new block, for as long as it listens.
pub(crate) async fn publish(chain: Arc<Chain>, topic: Topic, mut stream: Stream) -> Result<()> {
    message::write(&mut stream, &handshake(&chain, topic)).await?;
    message::read(&mut stream).await?;
    let mut blocks = chain.blocks.subscribe();
    loop {
        for notification in notifications(&chain, topic) {
            message::write(&mut stream, &notification).await?;
        }
        tokio::select! {
            changed = blocks.changed() => changed?,
            // The client has nothing more to say here, so this is its end.
            _ = message::read(&mut stream) => return Ok(()),
        }
    }
}

fn handshake(chain: &Chain, topic: Topic) -> Vec<u8> {
    const FULL_NODE: u8 = 1;
    match topic {
        Topic::Blocks => {
            let best = chain.best();
            (FULL_NODE, best.number, best.hash, chain.genesis).encode()
        }
        Topic::Finality | Topic::Transactions => FULL_NODE.encode(),
    }
}

fn notifications(chain: &Chain, topic: Topic) -> Vec<Vec<u8>> {
    const IS_BEST_AND_NO_DATA: [u8; 2] = [1, 0];
    const COMMIT: u8 = 1;
    const NEIGHBOR_PACKET_V1: [u8; 2] = [2, 1];
    match topic {
        Topic::Blocks => vec![[&chain.best().header[..], &IS_BEST_AND_NO_DATA].concat()],
        Topic::Finality => {
            let block = chain.finalized();
            let vote = chain.vote(&block);
            let signatures = vec![(vote.signature, vote.voter)];
            let precommits = vec![vote.target];
            let commit = (
                COMMIT,
                vote.round,
                SET_ID,
                vote.target,
                precommits,
                signatures,
            );
            let view = (NEIGHBOR_PACKET_V1, vote.round + 1, SET_ID, block.number);
            vec![view.encode(), commit.encode()]
        }
        Topic::Transactions => Vec::new(),
    }
}
