//! The blocks: sealed for Aura, and finalised for GRANDPA one block later.

use std::{
    convert::Infallible,
    time::{Duration, UNIX_EPOCH},
};

use anyhow::Result;
use dev_chain::{Hash, State, hash};
use libp2p::identity::ed25519::Keypair;
use parity_scale_codec::{Compact, Encode};
use tokio::sync::watch;

const SLOT_MILLIS: u64 = 1000;

/// The authority never changes, so there is one GRANDPA set.
pub(crate) const SET_ID: u64 = 0;

pub(crate) enum Signer {
    Authority,
    Impostor,
}

#[derive(Clone)]
pub(crate) struct Block {
    pub(crate) number: u32,
    pub(crate) hash: Hash,
    pub(crate) slot: u64,
    pub(crate) header: Vec<u8>,
}

/// The authority's signed precommit for a block.
pub(crate) struct Vote {
    pub(crate) round: u64,
    pub(crate) target: (Hash, u32),
    pub(crate) signature: [u8; 64],
    pub(crate) voter: [u8; 32],
}

pub(crate) struct Chain {
    pub(crate) state: State,
    pub(crate) genesis: Hash,
    /// Indexed by number, and never empty.
    pub(crate) blocks: watch::Sender<Vec<Block>>,
    authority: [u8; 32],
    key: Keypair,
}

impl Chain {
    /// A chain with a new authority, and so with hashes that no other run has.
    pub(crate) fn new(signer: Signer, head_start: u32) -> Result<Self> {
        let key = Keypair::generate();
        let authority = key.public().to_bytes();
        let state = State::new(authority, SLOT_MILLIS)?;
        let header = header([0; 32], 0, state.root(0), &[]);
        let genesis = hash(&header);
        let chain = Self {
            state,
            genesis,
            blocks: watch::Sender::new(vec![Block {
                number: 0,
                hash: genesis,
                slot: 0,
                header,
            }]),
            authority,
            key: match signer {
                Signer::Authority => key,
                Signer::Impostor => Keypair::generate(),
            },
        };
        let now = unix_millis() / SLOT_MILLIS;
        for slot in now.saturating_sub(head_start.into())..now {
            chain.append(slot);
        }
        Ok(chain)
    }

    pub(crate) async fn author(&self) -> Infallible {
        loop {
            let now = unix_millis();
            if now / SLOT_MILLIS > self.best().slot {
                self.append(now / SLOT_MILLIS);
            }
            tokio::time::sleep(Duration::from_millis(SLOT_MILLIS - now % SLOT_MILLIS)).await;
        }
    }

    pub(crate) fn best(&self) -> Block {
        self.behind_best(0)
    }

    pub(crate) fn finalized(&self) -> Block {
        self.behind_best(1)
    }

    pub(crate) fn find(&self, hash: &[u8]) -> Option<Block> {
        let blocks = self.blocks.borrow();
        blocks.iter().rfind(|block| block.hash == hash).cloned()
    }

    pub(crate) fn vote(&self, block: &Block) -> Vote {
        const PRECOMMIT: u8 = 1;
        let round = u64::from(block.number);
        let target = (block.hash, block.number);
        Vote {
            round,
            target,
            signature: self.sign(&(PRECOMMIT, target, round, SET_ID).encode()),
            voter: self.authority,
        }
    }

    fn behind_best(&self, distance: usize) -> Block {
        let blocks = self.blocks.borrow();
        blocks[(blocks.len() - 1).saturating_sub(distance)].clone()
    }

    fn append(&self, slot: u64) {
        const SEAL: u8 = 5;
        const PRE_RUNTIME: u8 = 6;
        let parent = self.best();
        let number = parent.number + 1;
        let root = self.state.root(slot);
        let mut digest = vec![(PRE_RUNTIME, *b"aura", slot.encode())];
        let seal = self.sign(&hash(&header(parent.hash, number, root, &digest)));
        digest.push((SEAL, *b"aura", seal.into()));
        let header = header(parent.hash, number, root, &digest);
        let hash = hash(&header);
        println!(
            "authored #{number} 0x{} 0x{}",
            hex::encode(hash),
            hex::encode(slot.to_le_bytes())
        );
        self.blocks.send_modify(|blocks| {
            blocks.push(Block {
                number,
                hash,
                slot,
                header,
            });
        });
    }

    fn sign(&self, message: &[u8]) -> [u8; 64] {
        let signature = self.key.sign(message);
        signature.try_into().expect("Ed25519 signs in 64 bytes")
    }
}

fn header(parent: Hash, number: u32, state: Hash, digest: &[(u8, [u8; 4], Vec<u8>)]) -> Vec<u8> {
    let no_extrinsics = hash(&[0]);
    (parent, Compact(number), state, no_extrinsics, digest).encode()
}

fn unix_millis() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}
