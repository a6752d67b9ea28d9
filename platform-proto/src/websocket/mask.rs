//! Masking (RFC 6455, 5.3), a word at a time, of a payload that may be cut anywhere.

/// A frame's masking key, rotated so that it begins at the payload's next byte.
#[derive(Clone, Copy)]
pub(super) struct Mask(pub(super) [u8; 4]);

impl Mask {
    /// Masks or unmasks `payload` in place.
    #[inline]
    pub(super) fn apply(&mut self, payload: &mut [u8]) {
        let (words, tail) = payload.as_chunks_mut();
        let mask = u32::from_ne_bytes(self.0);
        for word in words {
            *word = (u32::from_ne_bytes(*word) ^ mask).to_ne_bytes();
        }
        for (byte, key) in tail.iter_mut().zip(self.0) {
            *byte ^= key;
        }
        self.skip(tail.len());
    }

    /// Copies `payload` to `masked`, which is as long, and masks it in the same pass.
    #[inline]
    pub(super) fn copy(&mut self, payload: &[u8], masked: &mut [u8]) {
        let (words, tail) = payload.as_chunks();
        let (masked_words, masked_tail) = masked.as_chunks_mut();
        let mask = u32::from_ne_bytes(self.0);
        for (masked, word) in masked_words.iter_mut().zip(words) {
            *masked = (u32::from_ne_bytes(*word) ^ mask).to_ne_bytes();
        }
        for ((masked, byte), key) in masked_tail.iter_mut().zip(tail).zip(self.0) {
            *masked = byte ^ key;
        }
        self.skip(tail.len());
    }

    #[inline]
    fn skip(&mut self, bytes: usize) {
        let key = u32::from_le_bytes(self.0);
        self.0 = key.rotate_right(u8::BITS * bytes as u32).to_le_bytes();
    }
}
