//! The path and query of a WebSocket request.

use alloc::string::String;
use core::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode_byte, utf8_percent_encode};

use super::AddressError;

/// The longest that a target may be as one part of a multiaddress. It leaves room for all the
/// other parts, so that every address prints to text that is short enough to parse.
const MAX_PRINTED: usize = super::MAX_TEXT - 768;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// Starts with `/`, and holds only what may stand in a request line. Empty means `/`.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Target(String);

impl Target {
    /// Keeps `bytes` as written, escapes included, apart from those that a URL cannot hold.
    pub(super) fn new(bytes: impl Iterator<Item = u8>) -> Result<Self, AddressError> {
        let mut bytes = bytes.peekable();
        bytes.next_if_eq(&b'/');
        let mut text = String::from("/");
        let mut printed = 0;
        for byte in bytes {
            if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
                text.push(byte.into());
                printed += 1;
            } else if b"!$%&'()*+,/:;=?@[]".contains(&byte) {
                text.push(byte.into());
                printed += 3;
            } else {
                text.push_str(percent_encode_byte(byte));
                printed += 5;
            }
            if printed > MAX_PRINTED {
                return Err(AddressError::malformed("the path is too long"));
            }
        }
        Ok(Self(if printed == 0 { String::new() } else { text }))
    }

    pub(super) fn as_str(&self) -> &str {
        if self.0.is_empty() { "/" } else { &self.0 }
    }

    pub(super) fn print(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = match self.0.strip_prefix('/') {
            None => return Ok(()),
            // Parsing takes one leading slash as the one that is implied.
            Some(rest) if rest.starts_with('/') => &self.0,
            Some(rest) => rest,
        };
        write!(f, "/http-path/{}", utf8_percent_encode(path, RESERVED))
    }
}
