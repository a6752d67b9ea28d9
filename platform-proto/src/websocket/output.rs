//! The encoded bytes that wait for the socket.

use alloc::vec::Vec;
use core::{mem, ops::Range};

use platform_core::wire::frame::{Header, MAX_HEADER};

use super::mask::Mask;

#[cfg(feature = "std")]
std::thread_local! {
    /// One allocation serves every socket of the thread whose writes do not have to wait. Access to it
    /// fails while the thread ends.
    static SPARE: core::cell::Cell<Vec<u8>> = const { core::cell::Cell::new(Vec::new()) };
}

/// It holds no memory while it is empty.
#[derive(Default)]
pub(super) struct Output {
    /// All of it is initialised, so that masking needs neither `unsafe` nor a second pass.
    storage: Vec<u8>,
    unwritten: Range<usize>,
}

impl Output {
    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        &self.storage[self.unwritten.clone()]
    }

    /// How many bytes have been appended since it was last empty.
    #[inline]
    pub(super) fn appended(&self) -> usize {
        self.unwritten.end
    }

    /// Removes up to `length` bytes from the front.
    #[inline]
    pub(super) fn advance(&mut self, length: usize) {
        if length < self.unwritten.len() {
            self.unwritten.start += length;
        } else if !self.storage.is_empty() {
            let _storage = mem::take(self).storage;
            #[cfg(feature = "std")]
            let _ = SPARE.try_with(|spare| spare.set(_storage));
        }
    }

    /// Adds `length` bytes at the end, for the caller to overwrite.
    #[inline]
    fn append(&mut self, length: usize) -> &mut [u8] {
        let start = self.unwritten.end;
        self.unwritten.end += length;
        if self.storage.len() < self.unwritten.end {
            self.grow();
        }
        &mut self.storage[start..self.unwritten.end]
    }

    #[inline]
    pub(super) fn append_header(&mut self, header: Header) {
        if let Some(space) = self.append(MAX_HEADER).first_chunk_mut() {
            let size = header.write(space);
            self.unwritten.end -= MAX_HEADER - size;
        }
    }

    /// Copies `payload`, and masks it in the same pass.
    #[inline]
    pub(super) fn append_payload(&mut self, payload: &[u8], mask: &mut Option<Mask>) {
        let space = self.append(payload.len());
        match mask {
            Some(mask) => mask.copy(payload, space),
            None => space.copy_from_slice(payload),
        }
    }

    #[cold]
    fn grow(&mut self) {
        #[cfg(feature = "std")]
        if self.storage.is_empty() {
            self.storage = SPARE.try_with(core::cell::Cell::take).unwrap_or_default();
        }
        if self.storage.len() < self.unwritten.end {
            self.storage.resize(self.unwritten.end, 0);
        }
    }
}
