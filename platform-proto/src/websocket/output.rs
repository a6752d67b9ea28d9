//! The encoded bytes that wait for the socket.

use alloc::{boxed::Box, vec::Vec};
use core::ops::Range;

use platform_core::wire::frame::{Header, MAX_HEADER};

use super::mask::Mask;

#[cfg(feature = "std")]
std::thread_local! {
    /// One allocation serves every socket of the thread whose writes do not have to wait. Access to it
    /// fails while the thread ends.
    static SPARE: core::cell::Cell<Option<Box<Storage>>> = const { core::cell::Cell::new(None) };
}

/// It holds no memory while it is empty.
#[derive(Default)]
pub(super) struct Output(Option<Box<Storage>>);

#[derive(Default)]
struct Storage {
    /// All of it is initialised, so that masking needs neither `unsafe` nor a second pass.
    bytes: Vec<u8>,
    unwritten: Range<usize>,
}

impl Output {
    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        match &self.0 {
            Some(storage) => &storage.bytes[storage.unwritten.clone()],
            None => &[],
        }
    }

    /// How many bytes have been appended since it was last empty.
    #[inline]
    pub(super) fn appended(&self) -> usize {
        self.0.as_ref().map_or(0, |storage| storage.unwritten.end)
    }

    /// Removes up to `length` bytes from the front.
    #[inline]
    pub(super) fn advance(&mut self, length: usize) {
        let Some(storage) = &mut self.0 else {
            return;
        };
        if length < storage.unwritten.len() {
            storage.unwritten.start += length;
        } else {
            storage.unwritten = 0..0;
            let _storage = self.0.take();
            #[cfg(feature = "std")]
            let _ = SPARE.try_with(|spare| spare.set(_storage));
        }
    }

    #[inline]
    pub(super) fn append_header(&mut self, header: Header) {
        let storage = self.0.get_or_insert_with(Storage::spare);
        if let Some(space) = storage.append(MAX_HEADER).first_chunk_mut() {
            let size = header.write(space);
            storage.unwritten.end -= MAX_HEADER - size;
        }
    }

    /// Copies `payload`, and masks it in the same pass.
    #[inline]
    pub(super) fn append_payload(&mut self, payload: &[u8], mask: &mut Option<Mask>) {
        if payload.is_empty() {
            return;
        }
        let storage = self.0.get_or_insert_with(Storage::spare);
        let space = storage.append(payload.len());
        match mask {
            Some(mask) => mask.copy(payload, space),
            None => space.copy_from_slice(payload),
        }
    }
}

impl Storage {
    #[cold]
    fn spare() -> Box<Self> {
        #[cfg(feature = "std")]
        if let Ok(Some(spare)) = SPARE.try_with(core::cell::Cell::take) {
            return spare;
        }
        Box::default()
    }

    /// Adds `length` bytes at the end, for the caller to overwrite.
    #[inline]
    fn append(&mut self, length: usize) -> &mut [u8] {
        let start = self.unwritten.end;
        self.unwritten.end += length;
        if self.bytes.len() < self.unwritten.end {
            self.bytes.resize(self.unwritten.end, 0);
        }
        &mut self.bytes[start..self.unwritten.end]
    }
}
