//! The WebSocket codec in both roles, and message mode above it, beside tungstenite.

mod decoding;
mod encoding;
mod link;
mod reference;
mod tape;

pub use decoding::websocket_decoder;
pub use encoding::websocket_encoder;

use platform_proto::websocket::Role;

use crate::Length;

const ROLES: [Role; 2] = [Role::Client, Role::Server];

/// Cuts `bytes` to each of `lengths` in turn, again and again, into at most a few hundred pieces.
fn cut<'a>(mut bytes: &'a [u8], lengths: &[Length]) -> Vec<&'a [u8]> {
    let mut pieces = Vec::new();
    for length in lengths.iter().cycle().take(400) {
        pieces.extend(bytes.split_off(..length.get().max(1)));
    }
    pieces.push(bytes);
    pieces
}

/// So many bytes of text, with characters of every size.
fn text(length: usize) -> String {
    let mut text = "aé€𝄞".repeat(length / 10);
    text.push_str(&"z".repeat(length % 10));
    text
}
