//! The values of an embedder's own exports and imports.
//!
//! Every value crosses as an `f64`, which holds each `u32` and `i32` with its sign. An export is
//! also told the kind of each argument, so that none can pass for another.

mod error;
mod integer;
mod macros;
pub(crate) mod reply;

use std::fmt::Display;

use crate::host::{
    abi::{self, ValueKind},
    buffer::{BufferError, HostBuffer},
};

/// The slot of `hand_over` that is the result of the export being called.
pub(crate) const RESULT: u32 = u32::MAX;

/// Each argument of an export has this many bits in `kinds`.
const KIND_BITS: u32 = 3;
pub(crate) const NUMBER: u32 = 0;
const BYTES: u32 = 1;
const BOOLEAN: u32 = 2;
pub(crate) const OTHER: u32 = 3;
const TEXT: u32 = 4;

/// The kinds of so many arguments fit the whole numbers of an `f64`.
pub const MAX_ARGUMENTS: usize = 16;

/// What the host can pass to an export.
pub trait Argument: Sized {
    /// Converts it, or says why not.
    fn from_host(raw: f64, kind: u32) -> Result<Self, &'static str>;
}

/// What an import can return.
pub trait Answer {
    /// The wasm function's result.
    type Raw;
    /// Converts it, or panics.
    fn from_import(raw: Self::Raw, import: &str) -> Self;
}

/// What can be passed to an import.
pub trait Passed {
    /// Gives the number to pass, and hands over any bytes in `slot`.
    fn pass(self, slot: u32) -> f64;
}

/// A value that an export can give.
pub trait Returned {
    /// The wasm function's result.
    type Raw: Default + Number;
    /// Gives that result, and hands over any bytes.
    fn into_host(self) -> Self::Raw;
}

/// The result of a wasm function.
pub trait Number {
    /// `None` if it has none.
    fn number(self) -> Option<f64>;
}

impl Number for f64 {
    fn number(self) -> Option<f64> {
        Some(self)
    }
}

impl Number for () {
    fn number(self) -> Option<f64> {
        None
    }
}

/// Makes the export being called throw a `TypeError`, for a slip of its caller.
pub(crate) fn refuse<Raw: Default>(message: &str) -> Raw {
    abi::hand_over(RESULT, ValueKind::TypeError, message.as_bytes());
    Raw::default()
}

/// Passes an import's next argument.
pub fn pass(value: impl Passed, slots: &mut std::ops::RangeFrom<u32>) -> f64 {
    slots.start += 1;
    value.pass(slots.start - 1)
}

/// Converts an export's next argument, or makes the call throw an error that starts with `place`.
pub fn take<T: Argument>(raw: f64, kinds: &mut u64, place: &str) -> Option<T> {
    let kind = *kinds as u32 % (1 << KIND_BITS);
    *kinds >>= KIND_BITS;
    T::from_host(raw, kind)
        .map_err(|why| refuse::<()>(&format!("{place}{why}")))
        .ok()
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Passed for $type {
            fn pass(self, _: u32) -> f64 {
                self.into()
            }
        }

        impl Returned for $type {
            type Raw = f64;
            fn into_host(self) -> f64 {
                self.into()
            }
        }
    )*};
}
numbers!(u32, i32, f64);

macro_rules! answers {
    ($($type:ty),*) => {$(
        impl Answer for $type {
            type Raw = f64;
            fn from_import(raw: f64, import: &str) -> Self {
                Self::from_host(raw, NUMBER)
                    .unwrap_or_else(|why| panic!("the result of the import {import}: {why}"))
            }
        }
    )*};
}
answers!(u32, i32, f64, bool);

/// `value`, if its conversion from `raw` lost nothing.
fn exact<T: Copy + Into<f64>>(raw: f64, value: T) -> Option<T> {
    (value.into() == raw).then_some(value)
}

impl Argument for u32 {
    fn from_host(raw: f64, kind: u32) -> Result<Self, &'static str> {
        exact(raw, raw as u32)
            .filter(|_| kind == NUMBER)
            .ok_or("the value is not a u32")
    }
}

impl Argument for i32 {
    fn from_host(raw: f64, kind: u32) -> Result<Self, &'static str> {
        exact(raw, raw as i32)
            .filter(|_| kind == NUMBER)
            .ok_or("the value is not an i32")
    }
}

impl Argument for bool {
    fn from_host(raw: f64, kind: u32) -> Result<Self, &'static str> {
        exact(raw, raw == 1.0)
            .filter(|_| matches!(kind, NUMBER | BOOLEAN))
            .ok_or("the value is not a boolean")
    }
}

impl Argument for f64 {
    fn from_host(raw: f64, kind: u32) -> Result<Self, &'static str> {
        (kind == NUMBER)
            .then_some(raw)
            .ok_or("the value is not a number")
    }
}

impl Argument for HostBuffer {
    fn from_host(raw: f64, kind: u32) -> Result<Self, &'static str> {
        matches!(kind, BYTES | TEXT)
            .then(|| Self::from_index(raw as u32))
            .ok_or("the value is not text or bytes")
    }
}

impl Argument for Vec<u8> {
    fn from_host(raw: f64, kind: u32) -> Result<Self, &'static str> {
        // Text would pass as its UTF-8, where the caller may have meant hex or base64.
        if kind != BYTES {
            return Err("the value is not a Uint8Array or an ArrayBuffer");
        }
        HostBuffer::from_host(raw, kind)?
            .to_vec()
            .map_err(BufferError::message)
    }
}

impl Argument for String {
    fn from_host(raw: f64, kind: u32) -> Result<Self, &'static str> {
        HostBuffer::from_host(raw, kind)?
            .to_text()
            .map_err(BufferError::message)
    }
}

impl Answer for () {
    type Raw = ();
    fn from_import((): (), _: &str) {}
}

impl Passed for &[u8] {
    fn pass(self, slot: u32) -> f64 {
        abi::hand_over(slot, ValueKind::Bytes, self);
        0.0
    }
}

impl Passed for &str {
    fn pass(self, slot: u32) -> f64 {
        abi::hand_over(slot, ValueKind::Text, self.as_bytes());
        0.0
    }
}

impl Passed for bool {
    fn pass(self, slot: u32) -> f64 {
        abi::hand_over(slot, ValueKind::Boolean, &[self.into()]);
        0.0
    }
}

impl Returned for bool {
    type Raw = ();
    fn into_host(self) {
        self.pass(RESULT);
    }
}

impl Returned for () {
    type Raw = ();
    fn into_host(self) {}
}

impl Returned for Vec<u8> {
    type Raw = ();
    fn into_host(self) {
        self.as_slice().pass(RESULT);
    }
}

impl Returned for String {
    type Raw = ();
    fn into_host(self) {
        self.as_str().pass(RESULT);
    }
}

impl<T: Returned, E: Display + 'static> Returned for Result<T, E> {
    type Raw = T::Raw;
    fn into_host(self) -> T::Raw {
        match self {
            Ok(value) => value.into_host(),
            Err(error) => {
                let (kind, text) = error::describe(&error);
                // Its destructor may call an import, which would clear what was handed over.
                drop(error);
                abi::hand_over(RESULT, kind, text.as_bytes());
                T::Raw::default()
            }
        }
    }
}
