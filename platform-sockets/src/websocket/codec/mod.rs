//! RFC 6455's framing for a client, with no I/O.
//!
//! Payloads stream through: neither half holds a frame, so an idle socket holds nothing.
//! tungstenite's types parse and format the headers, and judge the close codes.

mod decoder;
mod encoder;
mod header;
mod utf8;

pub(crate) use decoder::{Close, Decoder};
pub(crate) use encoder::{Encoder, Output};

pub(crate) use platform_core::Mode;
