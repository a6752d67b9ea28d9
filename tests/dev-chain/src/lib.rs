//! The chain's storage: a trie of two entries, `:code` and `:slot`.

use std::fmt::Write;

use anyhow::Result;
use blake2::{
    Blake2b, Digest,
    digest::consts::{U8, U32},
};
use parity_scale_codec::Encode;

/// A BLAKE2b hash of 256 bits.
pub type Hash = [u8; 32];

/// The key of the runtime.
pub const CODE_KEY: &[u8; 5] = b":code";
/// The key whose value differs in every block.
pub const SLOT_KEY: &[u8; 5] = b":slot";

/// Padding in the runtime, so that a proof outgrows a client's read buffer and a WebRTC frame.
const BALLAST: usize = 96 * 1024;

/// The hash of blocks and of trie nodes.
pub fn hash(bytes: &[u8]) -> Hash {
    Blake2b::<U32>::digest(bytes).into()
}

/// What all blocks' states have in common.
#[derive(Debug)]
pub struct State {
    /// The runtime, as a wasm module.
    pub code: Vec<u8>,
    code_leaf: Vec<u8>,
    code_leaf_hash: Hash,
}

impl State {
    /// The state of a chain with this one authority.
    pub fn new(authority: [u8; 32], slot_millis: u64) -> Result<Self> {
        let code = runtime(authority, slot_millis)?;
        let code_leaf = leaf(CODE_KEY, &code);
        Ok(Self {
            code,
            code_leaf_hash: hash(&code_leaf),
            code_leaf,
        })
    }

    /// The root of the trie in the block of `slot`.
    pub fn root(&self, slot: u64) -> Hash {
        hash(&self.branch(slot))
    }

    /// The whole trie, which proves any read and any runtime call.
    pub fn proof(&self, slot: u64) -> Vec<u8> {
        vec![&self.branch(slot), &self.code_leaf].encode()
    }

    /// The keys share their first byte, and part at the next nibble.
    fn branch(&self, slot: u64) -> Vec<u8> {
        const BRANCH_WITH_TWO_NIBBLES: u8 = 0x82;
        let children: u16 = 1 << (CODE_KEY[1] >> 4) | 1 << (SLOT_KEY[1] >> 4);
        // A node shorter than a hash stands in its parent.
        let slot_leaf = leaf(SLOT_KEY, &slot.to_le_bytes());
        let code_leaf = &self.code_leaf_hash[..];
        (
            BRANCH_WITH_TWO_NIBBLES,
            b':',
            children,
            code_leaf,
            slot_leaf,
        )
            .encode()
    }
}

fn leaf(key: &[u8; 5], value: &[u8]) -> Vec<u8> {
    const LEAF_WITH_SEVEN_NIBBLES: u8 = 0x47;
    let nibbles = [key[1] & 0x0f, key[2], key[3], key[4]];
    (LEAF_WITH_SEVEN_NIBBLES, nibbles, value).encode()
}

/// A runtime whose exports return constants: just what a client asks to learn the consensus.
fn runtime(authority: [u8; 32], slot_millis: u64) -> Result<Vec<u8>> {
    let apis: Vec<([u8; 8], u32)> = [("Core", 4), ("AuraApi", 1), ("GrandpaApi", 3)]
        .map(|(name, version)| (Blake2b::<U8>::digest(name).into(), version))
        .into();
    let version = ("dev", "dev", [1u32; 3], apis, 1u32, 0u8);
    let exports = [
        ("Core_version", version.encode()),
        ("AuraApi_slot_duration", slot_millis.encode()),
        ("AuraApi_authorities", vec![authority].encode()),
        (
            "GrandpaApi_grandpa_authorities",
            vec![(authority, 1u64)].encode(),
        ),
        ("GrandpaApi_current_set_id", 0u64.encode()),
    ];

    let mut text = String::from(r#"(module (import "env" "memory" (memory 1))"#);
    let mut offset = 0;
    for (name, value) in exports {
        let length_and_pointer = (value.len() as u64) << 32 | offset;
        let bytes: String = value.iter().map(|byte| format!("\\{byte:02x}")).collect();
        write!(
            text,
            r#"(data (i32.const {offset}) "{bytes}")
               (func (export "{name}") (param i32 i32) (result i64) i64.const {length_and_pointer})"#
        )?;
        offset += value.len() as u64;
    }
    write!(
        text,
        r#"(global (export "__heap_base") i32 (i32.const 4096)) (@custom "ballast" "{}"))"#,
        "x".repeat(BALLAST)
    )?;
    Ok(wat::parse_str(text)?)
}
