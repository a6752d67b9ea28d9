//! Naming a server's key whose signatures cannot be checked, which would otherwise read as a forgery.

use std::ops::RangeInclusive;

use rustls::{crypto::WebPkiSupportedAlgorithms, pki_types::alg_id};

/// The sizes of modulus that both of rustls's providers take.
const RSA_BITS: RangeInclusive<usize> = 2048..=8192;

const REMEDY: &str = "give the server a P-256, P-384, Ed25519 or RSA-2048 key";

/// What is wrong with this kind of key, as words that follow "the server's certificate".
#[derive(Debug, thiserror::Error)]
#[error("has {0}")]
pub(super) struct UnsupportedKey(String);

/// `None` if `algorithms` has a use for the key. `key_info` is the contents of a SubjectPublicKeyInfo.
pub(super) fn unsupported(
    key_info: &[u8],
    algorithms: &WebPkiSupportedAlgorithms,
) -> Option<UnsupportedKey> {
    let (algorithm, rest) = split_der(key_info)?;
    let mut supported = algorithms.all.iter();
    let words = if algorithm == &*alg_id::RSA_ENCRYPTION {
        let bits = rsa_bits(rest).filter(|bits| !RSA_BITS.contains(bits))?;
        let (least, most) = RSA_BITS.into_inner();
        format!("an RSA key of {bits} bits, and only {least} to {most} are supported: {REMEDY}")
    } else if supported.any(|by| *by.public_key_alg_id() == *algorithm) {
        return None;
    } else if algorithm == &*alg_id::ECDSA_P521 {
        format!(
            "a P-521 key, which ring does not support: {REMEDY}, or install aws-lc-rs as the \
             default provider of rustls"
        )
    } else {
        format!("a kind of key that is not supported: {REMEDY}")
    };
    Some(UnsupportedKey(words))
}

/// The size of the modulus in a BIT STRING that holds an RSAPublicKey (RFC 8017, A.1.1).
fn rsa_bits(bit_string: &[u8]) -> Option<usize> {
    let (_unused_bits, key) = split_der(bit_string)?.0.split_first()?;
    let (modulus, _) = split_der(split_der(key)?.0)?;
    // A first byte of zero is there only for the sign.
    Some(8 * modulus.len() - modulus.first()?.leading_zeros() as usize)
}

/// The contents of the first DER value, and what follows it.
fn split_der(der: &[u8]) -> Option<(&[u8], &[u8])> {
    match *der {
        [_, length @ ..=0x7f, ref rest @ ..] | [_, 0x81, length, ref rest @ ..] => {
            rest.split_at_checked(length.into())
        }
        [_, 0x82, high, low, ref rest @ ..] => {
            rest.split_at_checked(u16::from_be_bytes([high, low]).into())
        }
        _ => None,
    }
}
