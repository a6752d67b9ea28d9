//! Why text is not an address that can be dialled.

use alloc::{boxed::Box, string::String};

use super::scan::{has, is_word};

/// Text that could not be made an [`Address`](crate::Address). It never quotes a path, a query or a
/// credential.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {message}", kind.as_str())]
pub struct AddressError {
    pub(crate) kind: AddressErrorKind,
    pub(crate) message: String,
}

/// The part of an [`AddressError`] that code can match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AddressErrorKind {
    /// It is not an address.
    Malformed,
    /// It uses something that this library does not dial.
    Unsupported,
}

impl AddressErrorKind {
    pub(crate) const fn as_str(self) -> &'static str {
        match self {
            Self::Malformed => "malformed address",
            Self::Unsupported => "unsupported address",
        }
    }
}

impl AddressError {
    /// Whether the text is malformed or unsupported.
    pub fn kind(&self) -> AddressErrorKind {
        self.kind
    }

    /// The cause, for people.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// An error inside the parser. It is one word, which keeps each `?` small.
pub(super) struct Fault(Box<AddressError>);

pub(super) type Parsed<T = ()> = Result<T, Fault>;

impl From<Fault> for AddressError {
    fn from(fault: Fault) -> Self {
        *fault.0
    }
}

impl Fault {
    pub(super) fn malformed(cause: &str) -> Self {
        let (kind, message) = (AddressErrorKind::Malformed, String::new());
        Self(Box::new(AddressError { kind, message })).and(cause)
    }

    pub(super) fn unsupported(cause: &str) -> Self {
        let mut fault = Self::malformed(cause);
        fault.0.kind = AddressErrorKind::Unsupported;
        fault
    }

    pub(super) fn missing(what: &str) -> Self {
        Self::malformed("the ").and(what).and(" is missing")
    }

    pub(super) fn invalid(text: &[u8], what: &str) -> Self {
        Self::malformed("`").quote(text).and("` is not ").and(what)
    }

    pub(super) fn and(self, words: &str) -> Self {
        self.show(words.as_bytes())
    }

    /// Adds a peer's text, fit for a log line: each character but printable ASCII becomes a `?`.
    pub(super) fn show(mut self, text: &[u8]) -> Self {
        for &byte in text {
            self.0.message.push(match byte {
                b' '..=b'~' => byte.into(),
                0x80..0xc0 => continue,
                _ => '?',
            });
        }
        self
    }

    /// Adds what was meant as a host, a number or a hash. After a slip a key may have run into it,
    /// so this stops after the first byte that none of those has, and leaves out what is long or
    /// has a credential's `@`.
    pub(super) fn quote(self, text: &[u8]) -> Self {
        let mut shown = 0;
        if text.len() < 64 && !has(text, b'@') {
            shown = 1 + text
                .iter()
                .take_while(|&&byte| is_word(&[byte], b"-_.:"))
                .count();
        }
        match text.split_at_checked(shown) {
            Some((start, [_, ..])) => self.show(start).and("..."),
            _ => self.show(text),
        }
    }
}
