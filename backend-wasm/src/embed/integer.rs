//! Integers that an `f64` cannot hold. They cross as decimal text, and are BigInts in JavaScript.

use std::str::FromStr;

use crate::{
    HostBuffer,
    embed::{Answer, Argument, NUMBER, OTHER, Passed, RESULT, Returned},
    host::{abi, diagnostics::render},
};

/// One more than the length of `i128::MIN`, so that a longer text is out of range when it is cut.
const ROOM: usize = 41;

/// Above this, a JavaScript number may have been rounded already.
const MAX_SAFE_INTEGER: f64 = ((1_u64 << 53) - 1) as f64;

fn argument<T: FromStr + TryFrom<i64>>(raw: f64, kind: u32) -> Option<T> {
    match kind {
        NUMBER if raw.abs() <= MAX_SAFE_INTEGER && raw as i64 as f64 == raw => {
            T::try_from(raw as i64).ok()
        }
        OTHER => {
            let text = HostBuffer::from_index(raw as u32).text_within(ROOM);
            text.ok()?.parse().ok()
        }
        _ => None,
    }
}

fn answer<T: FromStr>() -> Option<T> {
    let mut text = [0; ROOM];
    let length = abi::integer_answer(&mut text);
    str::from_utf8(text.get(..length)?).ok()?.parse().ok()
}

macro_rules! integers {
    ($($type:ty: $refusal:literal,)*) => {$(
        impl Argument for $type {
            fn from_host(raw: f64, kind: u32) -> Result<Self, &'static str> {
                argument(raw, kind).ok_or($refusal)
            }
        }

        impl Answer for $type {
            type Raw = ();
            fn from_import((): (), import: &str) -> Self {
                answer().unwrap_or_else(|| panic!("the result of the import {import}: {}", $refusal))
            }
        }

        impl Passed for $type {
            fn pass(self, slot: u32) -> f64 {
                abi::hand_over_integer(slot, &render(&self));
                0.0
            }
        }

        impl Returned for $type {
            type Raw = ();
            fn into_host(self) {
                self.pass(RESULT);
            }
        }
    )*};
}
integers! {
    u64: "the value is not a BigInt that fits a u64",
    i64: "the value is not a BigInt that fits an i64",
    u128: "the value is not a BigInt that fits a u128",
    i128: "the value is not a BigInt that fits an i128",
}
