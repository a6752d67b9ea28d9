//! Why text is not an address that can be dialled.

use alloc::string::String;

/// Text that could not be made an [`Address`](crate::Address).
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

    pub(super) fn new(kind: AddressErrorKind, parts: &[&str]) -> Self {
        let mut message = String::new();
        parts.iter().for_each(|part| message.push_str(part));
        Self { kind, message }
    }

    pub(super) fn malformed(cause: &str) -> Self {
        Self::new(AddressErrorKind::Malformed, &[cause])
    }

    pub(super) fn unsupported(cause: &str) -> Self {
        Self::new(AddressErrorKind::Unsupported, &[cause])
    }

    pub(super) fn missing(what: &str) -> Self {
        Self::new(AddressErrorKind::Malformed, &["the ", what, " is missing"])
    }

    pub(super) fn invalid(text: &str, what: &str) -> Self {
        let parts = ["`", &printable(text), "` is not ", what];
        Self::new(AddressErrorKind::Malformed, &parts)
    }
}

/// A peer's text made fit for a log line: short, and with `?` for all but printable ASCII.
pub(super) fn printable(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars() {
        if shown.len() == 80 {
            return shown + "...";
        }
        shown.push(match character {
            ' '..='~' => character,
            _ => '?',
        });
    }
    shown
}
