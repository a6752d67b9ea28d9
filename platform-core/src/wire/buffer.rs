//! A contiguous queue of bytes that holds no memory while it is empty.

use alloc::vec::Vec;

const LINE: usize = if cfg!(target_family = "wasm") { 1 } else { 64 };
/// Some AMD processors copy 15 times slower to a place that is 1 to 31 bytes further into its page
/// than the source. A reader that meets this falls behind. Its reads are then all full, and a whole
/// number of pages, so it would meet it in each. So large fills start at one of these lines in turn.
const LINES: usize = if cfg!(target_family = "wasm") { 1 } else { 8 };
const LARGE: usize = 16 * 1024;

/// `storage[start..end]` is queued. All of `storage` is initialised, so that a socket can read
/// into it without `unsafe`.
pub(super) struct Buffer {
    storage: Vec<u8>,
    start: usize,
    end: usize,
    /// The most that its owner queues.
    limit: usize,
}

impl Buffer {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            storage: Vec::new(),
            start: 0,
            end: 0,
            limit,
        }
    }

    pub(super) fn limit(&self) -> usize {
        self.limit
    }

    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        &self.storage[self.start..self.end]
    }

    pub(super) fn len(&self) -> usize {
        self.end - self.start
    }

    pub(super) fn is_empty(&self) -> bool {
        self.start == self.end
    }

    /// Space for `length` more bytes, which [`commit`](Self::commit) adds to the queue.
    pub(super) fn spare(&mut self, length: usize) -> &mut [u8] {
        if self.storage.is_empty() {
            let lines = if length < LARGE { 1 } else { LINES };
            self.storage = pool::take(2 * self.limit + LINES * LINE);
            self.storage
                .resize(self.storage.len().max(length + lines * LINE), 0);
            self.start = self.storage.as_ptr().align_offset(LINE).min(LINE);
            if lines > 1 {
                self.start += pool::turn(lines) * LINE;
            }
            self.end = self.start;
        }
        // Moving only when that frees as much as it copies keeps the cost linear, and the storage
        // within twice the limit.
        if self.end + length > self.storage.len() && self.start >= self.len() {
            self.storage.copy_within(self.start..self.end, 0);
            self.end -= self.start;
            self.start = 0;
        }
        if self.end + length > self.storage.len() {
            self.storage.resize(self.end + length, 0);
        }
        &mut self.storage[self.end..][..length]
    }

    pub(super) fn commit(&mut self, length: usize) {
        self.end += length;
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.spare(bytes.len()).copy_from_slice(bytes);
            self.commit(bytes.len());
        }
    }

    /// Removes `length` bytes from the front, and lets the memory go if none are left.
    pub(super) fn advance(&mut self, length: usize) {
        self.start += length;
        if self.is_empty() && !self.storage.is_empty() {
            pool::give(core::mem::replace(self, Self::new(self.limit)).storage);
        }
    }

    pub(super) fn clear(&mut self) {
        self.advance(self.len());
    }
}

/// A few spare buffers per thread, so that a busy stream neither allocates nor zeroes.
#[cfg(feature = "std")]
mod pool {
    use alloc::vec::Vec;
    use core::cell::{Cell, RefCell};

    const MAX_BUFFERS: usize = 4;
    const MAX_CAPACITY: usize = 512 * 1024;

    std::thread_local! {
        static POOL: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
        static TURN: Cell<usize> = const { Cell::new(0) };
    }

    /// Each number below `count`, one after another.
    pub(super) fn turn(count: usize) -> usize {
        TURN.replace(TURN.get().wrapping_add(1)) % count
    }

    // `try_with`, because a stream may be dropped while its thread ends.
    pub(super) fn take(largest: usize) -> Vec<u8> {
        let spare = POOL.try_with(|pool| {
            let mut pool = pool.borrow_mut();
            let fitting = pool.iter().rposition(|spare| spare.len() <= largest)?;
            Some(pool.swap_remove(fitting))
        });
        spare.ok().flatten().unwrap_or_default()
    }

    pub(super) fn give(storage: Vec<u8>) {
        let _ = POOL.try_with(|pool| {
            let mut pool = pool.borrow_mut();
            if pool.len() < MAX_BUFFERS && storage.capacity() <= MAX_CAPACITY {
                pool.push(storage);
            }
        });
    }
}

#[cfg(not(feature = "std"))]
mod pool {
    use alloc::vec::Vec;

    pub(super) fn turn(_: usize) -> usize {
        0
    }

    pub(super) fn take(_: usize) -> Vec<u8> {
        Vec::new()
    }

    pub(super) fn give(_: Vec<u8>) {}
}

#[cfg(all(test, feature = "std"))]
mod tests {
    use super::*;

    #[test]
    fn large_fills_start_at_one_line_after_another() {
        let mut buffer = Buffer::new(LARGE);
        let mut places = [(); LINES].map(|()| {
            let place = buffer.spare(LARGE).as_ptr().addr();
            buffer.clear();
            place
        });
        places.sort_unstable();
        assert_eq!(places[0] % LINE, 0);
        assert!(places.windows(2).all(|pair| pair[1] - pair[0] == LINE));
    }
}
