//! The path and query of a WebSocket request.

use alloc::string::String;
use core::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{
    error::{Fault, Parsed},
    scan::{HEX, has, is_word, number},
};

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
    /// Fills an empty target with `text` as written, apart from what a URL cannot hold. `unescape`
    /// first undoes the escapes that make it one part of a multiaddress.
    pub(super) fn read(&mut self, mut text: &[u8], unescape: bool) -> Parsed {
        let mut printed = 0;
        let mut is_first = true;
        while let Some(&(mut byte)) = text.split_off_first() {
            if unescape
                && byte == b'%'
                && let Some((digits, rest)) = text.split_at_checked(2)
                && let Some(escaped) = number(digits, 16)
            {
                (byte, text) = (escaped as u8, rest);
            }
            if core::mem::take(&mut is_first) && byte == b'/' {
                continue;
            }
            if printed == 0 {
                self.0.push('/');
            }
            if is_word(&[byte], b"-._~") {
                printed += 1;
            } else if has(b"!$%&'()*+,/:;=?@[]", byte) {
                printed += 3;
            } else {
                self.0.push('%');
                self.0.push(HEX[usize::from(byte >> 4)].into());
                byte = HEX[usize::from(byte & 15)];
                printed += 5;
            }
            self.0.push(byte.into());
            if printed > MAX_PRINTED {
                return Err(Fault::malformed("the path is too long"));
            }
        }
        Ok(())
    }

    pub(super) fn as_str(&self) -> &str {
        if self.0.is_empty() { "/" } else { &self.0 }
    }

    pub(super) fn print_redacted(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return Ok(());
        }
        f.write_str("/http-path/...")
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
