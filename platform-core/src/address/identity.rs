//! The multihashes in an address: a peer's id, and a certificate's hash.

use alloc::{string::String, vec::Vec};
use core::{fmt, str::FromStr};

use base64ct::{Base64UrlUnpadded, Encoding};

use super::AddressError;

const IDENTITY: u8 = 0x00;
const SHA_256: u8 = 0x12;
/// A key of up to 42 bytes stands for itself, after its code and length.
const MAX_PEER_ID: usize = 44;

/// A libp2p peer id, in its base58 form. It is checked to be a multihash, and no further.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PeerId(String);

impl PeerId {
    /// The base58 text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The multihash.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut buffer = [0; MAX_PEER_ID];
        decode_base58(&self.0, &mut buffer).to_vec()
    }
}

/// Empty if `text` is not base58, or too long.
fn decode_base58<'a>(text: &str, buffer: &'a mut [u8]) -> &'a [u8] {
    let length = bs58::decode(text).onto(&mut *buffer).unwrap_or(0);
    &buffer[..length]
}

impl FromStr for PeerId {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        match decode_base58(text, &mut [0; MAX_PEER_ID]) {
            [IDENTITY, length @ 1..=u8::MAX, digest @ ..] | [SHA_256, length @ 32, digest @ ..]
                if usize::from(*length) == digest.len() =>
            {
                Ok(Self(text.into()))
            }
            _ => Err(AddressError::invalid(text, "a peer id in base58")),
        }
    }
}

impl fmt::Display for PeerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub(super) fn parse_certhash(text: &str) -> Result<[u8; 32], AddressError> {
    let invalid = || AddressError::invalid(text, "a certhash: `u` and a multihash in base64url");
    let mut buffer = [0; 72];
    let multihash = text
        .strip_prefix('u')
        .and_then(|base64| Base64UrlUnpadded::decode(base64, &mut buffer).ok())
        .ok_or_else(invalid)?;
    // The code is a varint.
    let last = multihash.iter().position(|&byte| byte < 0x80);
    match last.and_then(|last| multihash.split_at_checked(last + 1)) {
        Some((code, [length, digest @ ..])) if usize::from(*length) == digest.len() => match code {
            [SHA_256] => digest.try_into().map_err(|_| invalid()),
            _ => Err(AddressError::unsupported("the certhash is not SHA-256")),
        },
        _ => Err(invalid()),
    }
}

pub(super) fn print_certhash(hash: &[u8; 32], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let mut multihash = [0; 34];
    multihash[..2].copy_from_slice(&[SHA_256, 32]);
    multihash[2..].copy_from_slice(hash);
    let mut buffer = [0; 46];
    let base64 = Base64UrlUnpadded::encode(&multihash, &mut buffer).map_err(|_| fmt::Error)?;
    write!(f, "/certhash/u{base64}")
}
