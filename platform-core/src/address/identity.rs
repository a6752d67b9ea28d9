//! The multihashes in an address: a peer's id, and a certificate's hash.

use alloc::{string::String, vec::Vec};
use core::{fmt, str::FromStr};

use base64ct::{Base64UrlUnpadded, Encoding};

use super::{
    AddressError,
    error::{Fault, Parsed},
    scan::{BASE32, digit},
};

const BASE58: &[u8] = b"123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
const BASE64_URL: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

const CID_V1: u8 = 0x01;
const LIBP2P_KEY: u8 = 0x72;
const IDENTITY: u8 = 0x00;
const SHA_256: u8 = 0x12;
/// A key of up to 42 bytes stands for itself, after its code and length.
const MAX_PEER_ID: usize = 44;

/// A libp2p peer id, in its base58 form. It is checked to be a multihash, and no further.
///
/// It also parses from a CID in base32, which begins with `bafz`.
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
        let mut buffer = [0; MAX_PEER_ID + 2];
        let multihash = match text {
            [b'b', cid @ ..] => match decode_bits(cid, BASE32, &mut buffer) {
                Some([CID_V1, LIBP2P_KEY, multihash @ ..]) => Some(multihash),
                _ => None,
            },
            _ => decode_base58(text, &mut buffer),
        };
        match multihash {
            Some(
                multihash @ ([IDENTITY, length @ 1..=42, digest @ ..]
                | [SHA_256, length @ 32, digest @ ..]),
            ) if usize::from(*length) == digest.len() => Ok(Self(encode_base58(multihash))),
            _ => Err(Fault::invalid(text, "a peer id in base58, or a CID of one")),
        }
    }
}

fn encode_base58(multihash: &[u8]) -> String {
    // A byte takes less than one and a half digits.
    let mut digits = [0; MAX_PEER_ID * 3 / 2];
    let mut text = String::new();
    for &byte in significant(multihash, 0) {
        push_digit(&mut digits, 58, 256, byte.into());
    }
    // Each leading zero is written as a `1`.
    for _ in significant(multihash, 0).len()..multihash.len() {
        text.push('1');
    }
    for &digit in significant(&digits, 0) {
        text.extend(BASE58.get(usize::from(digit)).map(|&byte| char::from(byte)));
    }
    text
}

/// Appends a `digit` of base `from` to `number`, which is in base `to`. Gives what did not fit.
fn push_digit(number: &mut [u8], to: usize, from: usize, digit: usize) -> usize {
    number.iter_mut().rev().fold(digit, |carry, place| {
        let sum = carry + usize::from(*place) * from;
        *place = sum.checked_rem(to).unwrap_or(0) as u8;
        sum.checked_div(to).unwrap_or(0)
    })
}

/// `digits`, without the leading ones that are `zero`.
fn significant(mut digits: &[u8], zero: u8) -> &[u8] {
    while let [first, rest @ ..] = digits
        && *first == zero
    {
        digits = rest;
    }
    digits
}

/// `None` if `text` is not base58, or does not fit `zeros`.
fn decode_base58<'a>(text: &[u8], zeros: &'a mut [u8]) -> Option<&'a [u8]> {
    for &character in text {
        if push_digit(zeros, 256, 58, digit(BASE58, character)?) > 0 {
            return None;
        }
    }
    // Each leading `1` stands for a leading zero.
    let length = significant(zeros, 0).len() + text.len() - significant(text, b'1').len();
    zeros.get(zeros.len().checked_sub(length)?..)
}

/// `None` if `text` is not the one unpadded spelling of some bytes in `alphabet`, which is base32's
/// or base64's, or if they do not fit `buffer`.
fn decode_bits<'a>(text: &[u8], alphabet: &[u8], buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let width = alphabet.len().trailing_zeros();
    let (mut value, mut bits, mut length) = (0, 0, 0);
    for &character in text {
        value = value << width | digit(alphabet, character)?;
        bits += width;
        if bits >= 8 {
            bits -= 8;
            *buffer.get_mut(length)? = (value >> bits) as u8;
            value &= (1 << bits) - 1;
            length += 1;
        }
    }
    buffer.get(..length).filter(|_| value == 0 && bits < width)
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
        [b'u', base64 @ ..] => decode_bits(base64, BASE64_URL, &mut buffer).unwrap_or_default(),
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
