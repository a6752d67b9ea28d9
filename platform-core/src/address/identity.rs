//! The multihashes in an address: a peer's id, and a certificate's hash.

use alloc::{string::String, vec::Vec};
use core::{fmt, str::FromStr};

use base64ct::{Base64UrlUnpadded, Encoding};

use super::{
    AddressError,
    error::{Fault, Parsed},
    scan::digit,
};

const BASE58: &[u8] = b"123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
const BASE64_URL: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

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
        decode_base58(self.0.as_bytes(), &mut buffer)
            .unwrap_or_default()
            .to_vec()
    }

    pub(super) fn parse(text: &[u8]) -> Parsed<Self> {
        match decode_base58(text, &mut [0; MAX_PEER_ID]) {
            Some(
                [IDENTITY, length @ 1..=u8::MAX, digest @ ..] | [SHA_256, length @ 32, digest @ ..],
            ) if usize::from(*length) == digest.len() => {
                let mut id = String::new();
                text.iter().for_each(|&byte| id.push(byte.into()));
                Ok(Self(id))
            }
            _ => Err(Fault::invalid(text, "a peer id in base58")),
        }
    }
}

/// `None` if `text` is not base58, or does not fit `zeros`.
fn decode_base58<'a>(text: &[u8], zeros: &'a mut [u8]) -> Option<&'a [u8]> {
    for &character in text {
        let mut carry = digit(BASE58, character)?;
        for byte in zeros.iter_mut().rev() {
            carry += usize::from(*byte) * 58;
            *byte = carry as u8;
            carry >>= 8;
        }
        if carry > 0 {
            return None;
        }
    }
    // Each leading `1` stands for a leading zero.
    let leading = |bytes: &[u8], zero| bytes.iter().take_while(|&&byte| byte == zero).count();
    zeros.get(leading(zeros, 0).checked_sub(leading(text, b'1'))?..)
}

/// `None` if `text` is not the one base64url spelling of some bytes, or does not fit `buffer`.
fn decode_base64<'a>(text: &[u8], buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let (mut value, mut bits, mut length) = (0, 0, 0);
    for &character in text {
        value = value << 6 | digit(BASE64_URL, character)?;
        bits += 6;
        if bits >= 8 {
            bits -= 8;
            *buffer.get_mut(length)? = (value >> bits) as u8;
            value &= (1 << bits) - 1;
            length += 1;
        }
    }
    buffer.get(..length).filter(|_| value == 0 && bits < 6)
}

impl FromStr for PeerId {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        Ok(Self::parse(text.as_bytes())?)
    }
}

impl fmt::Display for PeerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub(super) fn read_certhash(text: &[u8], hash: &mut [u8; 32]) -> Parsed {
    let mut buffer = [0; 72];
    let multihash = match text {
        [b'u', base64 @ ..] => decode_base64(base64, &mut buffer).unwrap_or_default(),
        _ => &[],
    };
    // The code is a varint.
    let mut end_of_code = multihash;
    while let [0x80..=0xff, rest @ ..] = end_of_code {
        end_of_code = rest;
    }
    if let [_, length, digest @ ..] = end_of_code
        && usize::from(*length) == digest.len()
    {
        if multihash.first() != Some(&SHA_256) {
            return Err(Fault::unsupported("the certhash is not SHA-256"));
        }
        if let Ok(digest) = digest.try_into() {
            *hash = digest;
            return Ok(());
        }
    }
    Err(Fault::invalid(
        text,
        "a certhash: `u` and a multihash in base64url",
    ))
}

pub(super) fn print_certhash(hash: &[u8; 32], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let mut multihash = [0; 34];
    multihash[..2].copy_from_slice(&[SHA_256, 32]);
    multihash[2..].copy_from_slice(hash);
    let mut buffer = [0; 46];
    let base64 = Base64UrlUnpadded::encode(&multihash, &mut buffer).map_err(|_| fmt::Error)?;
    write!(f, "/certhash/u{base64}")
}
