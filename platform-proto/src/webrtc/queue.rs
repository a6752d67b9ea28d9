//! Received bytes that a substream has not taken yet.

use alloc::{collections::VecDeque, vec::Vec};

const BLOCK: usize = 16 * 1024;

/// A byte queue whose memory stays within two blocks of its length, however few bytes each push
/// brings, and which holds no block when empty.
#[derive(Debug, Default)]
pub(super) struct ByteQueue {
    blocks: VecDeque<Vec<u8>>,
    /// How much of the first block has been taken.
    start: usize,
    len: usize,
}

impl ByteQueue {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn push(&mut self, mut bytes: &[u8]) {
        self.len += bytes.len();
        while !bytes.is_empty() {
            match self.blocks.back_mut() {
                Some(block) if block.len() < block.capacity() => {
                    let (taken, rest) =
                        bytes.split_at(bytes.len().min(block.capacity() - block.len()));
                    block.extend_from_slice(taken);
                    bytes = rest;
                }
                Some(_) => self.blocks.push_back(Vec::with_capacity(BLOCK)),
                // A reader that keeps up never needs more than this one.
                None => self.blocks.push_back(Vec::with_capacity(bytes.len())),
            }
        }
    }

    /// The first bytes, which are none only if the queue is empty.
    pub(super) fn front(&self) -> &[u8] {
        self.blocks
            .front()
            .map_or(&[], |block| &block[self.start..])
    }

    /// Removes `length` bytes of [`front`](Self::front).
    pub(super) fn advance(&mut self, length: usize) {
        self.start += length;
        self.len -= length;
        if self.front().is_empty() {
            self.blocks.pop_front();
            self.start = 0;
        }
    }
}
