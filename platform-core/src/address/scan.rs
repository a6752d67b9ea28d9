//! Reading an address's text.
//!
//! Every wasm module carries the parser, and `cargo xtask size` holds it to a budget. So it works
//! on bytes, fills in one [`Address`](super::Address), and decodes for itself: the general
//! decoders of `core::net` and of the usual crates are several times as large.

/// The text that is still to be read.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a>(pub(super) &'a [u8]);

impl<'a> Scanner<'a> {
    /// Reads up to the first of `stops`, or to the end.
    pub(super) fn until(&mut self, stops: &[u8]) -> &'a [u8] {
        let length = self.0.iter().take_while(|&&byte| !has(stops, byte)).count();
        let (read, rest) = self.0.split_at_checked(length).unwrap_or_default();
        self.0 = rest;
        read
    }

    /// Reads `byte` if it comes next.
    pub(super) fn skip(&mut self, byte: u8) -> bool {
        self.0.first() == Some(&byte) && self.0.split_off_first().is_some()
    }

    pub(super) fn is_empty(self) -> bool {
        self.0.is_empty()
    }
}

pub(super) const BASE32: &[u8] = b"abcdefghijklmnopqrstuvwxyz234567";
pub(super) const HEX: &[u8; 16] = b"0123456789ABCDEF";

/// What `byte` is worth as a digit of `alphabet`.
pub(super) fn digit(alphabet: &[u8], byte: u8) -> Option<usize> {
    alphabet.iter().position(|&known| known == byte)
}

pub(super) fn has(bytes: &[u8], byte: u8) -> bool {
    digit(bytes, byte).is_some()
}

/// Whether each byte is an ASCII letter, a digit or one of `others`.
pub(super) fn is_word(text: &[u8], others: &[u8]) -> bool {
    text.iter()
        .all(|&byte| byte.is_ascii_alphanumeric() || has(others, byte))
}

/// Whether `text` is one of `words`, which spaces part, in any letter case.
pub(super) fn is_one_of(text: &[u8], words: &str) -> bool {
    let mut words = Scanner(words.as_bytes());
    while !words.is_empty() {
        if text.eq_ignore_ascii_case(words.until(b" ")) {
            return true;
        }
        words.skip(b' ');
    }
    false
}

/// One or more digits, with no sign.
pub(super) fn number(digits: &[u8], radix: usize) -> Option<u16> {
    let mut number = None;
    for byte in digits {
        let digit = digit(HEX, byte.to_ascii_uppercase()).filter(|&digit| digit < radix)?;
        number = Some(u16::try_from(usize::from(number.unwrap_or(0)) * radix + digit).ok()?);
    }
    number
}
