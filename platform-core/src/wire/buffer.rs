//! A contiguous queue of bytes that holds no memory while it is empty.

use alloc::vec::Vec;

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

    #[inline]
    pub(super) fn limit(&self) -> usize {
        self.limit
    }

    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        &self.storage[self.start..self.end]
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.end - self.start
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.start == self.end
    }

    /// Space for `length` more bytes, which [`commit`](Self::commit) adds to the queue.
    #[inline]
    pub(super) fn spare(&mut self, length: usize) -> &mut [u8] {
        if self.end + length > self.storage.len() {
            self.make_room(length);
        }
        &mut self.storage[self.end..][..length]
    }

    fn make_room(&mut self, length: usize) {
        if self.storage.is_empty() {
            self.storage = pool::take(2 * self.limit);
        }
        // Moving only when that frees as much as it copies keeps the cost linear, and the storage
        // within twice the limit.
        if self.end + length > self.storage.len() && self.start >= self.len() {
            self.storage.copy_within(self.start..self.end, 0);
            self.end -= self.start;
            self.start = 0;
        }
        let needed = self.end + length;
        if needed > self.storage.capacity() {
            // A `Vec` left to itself doubles past the bound.
            let capacity = (2 * self.storage.capacity())
                .min(2 * self.limit)
                .max(needed);
            self.storage.reserve_exact(capacity - self.storage.len());
        }
        if needed > self.storage.len() {
            self.storage.resize(needed, 0);
        }
    }

    #[inline]
    pub(super) fn commit(&mut self, length: usize) {
        self.end += length;
    }

    #[inline]
    pub(super) fn push(&mut self, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.spare(bytes.len()).copy_from_slice(bytes);
            self.commit(bytes.len());
        }
    }

    /// Removes `length` bytes from the front, and lets the memory go if none are left.
    #[inline]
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
    use core::cell::RefCell;

    const MAX_BUFFERS: usize = 4;
    const MAX_CAPACITY: usize = 512 * 1024;

    std::thread_local! {
        static POOL: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
    }

    // `try_with`, because a stream may be dropped while its thread ends.
    pub(super) fn take(largest: usize) -> Vec<u8> {
        let spare = POOL.try_with(|pool| {
            let mut pool = pool.borrow_mut();
            let fitting = pool.iter().rposition(|spare| spare.capacity() <= largest)?;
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

    pub(super) fn take(_: usize) -> Vec<u8> {
        Vec::new()
    }

    pub(super) fn give(_: Vec<u8>) {}
}
