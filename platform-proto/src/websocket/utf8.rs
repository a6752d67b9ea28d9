//! Checks text that arrives in parts, which may be cut inside a character.

#[derive(Default)]
pub(super) struct Utf8 {
    /// The start of a character.
    bytes: [u8; 4],
    held: u8,
}

impl Utf8 {
    /// How many bytes it has of a character that is not yet whole.
    #[inline]
    pub(super) fn held(&self) -> u8 {
        self.held
    }

    /// Whether the text can still be valid with `part` added, or is valid if that `is_last`.
    #[inline]
    pub(super) fn accepts(&mut self, mut part: &[u8], is_last: bool) -> bool {
        while self.held > 0
            && let Some(&byte) = part.split_off_first()
        {
            let (mut character, held) = (self.bytes, usize::from(self.held));
            character[held] = byte;
            if !self.check(&character[..=held]) {
                return false;
            }
        }
        (part.is_empty() || self.check(part)) && !(is_last && self.held > 0)
    }

    /// Keeps a character that the end of `text` cuts off.
    #[inline]
    fn check(&mut self, text: &[u8]) -> bool {
        let rest = match str::from_utf8(text) {
            Ok(_) => &[],
            Err(error) if error.error_len().is_none() => &text[error.valid_up_to()..],
            Err(_) => return false,
        };
        self.bytes[..rest.len()].copy_from_slice(rest);
        self.held = rest.len() as u8;
        true
    }
}
