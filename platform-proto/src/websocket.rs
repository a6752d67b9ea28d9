//! WebSocket (RFC 6455) for a client or a server, from the end of the opening handshake.
//!
//! A backend implements [`Socket`] for its connection, and [`WebSocket`] makes a
//! [`Wire`](platform_core::wire::Wire) of it. That answers pings and the peer's Close, checks text and
//! sizes, and pings a silent peer. Beneath it are a [`Decoder`] and an [`Encoder`], which also work
//! alone:
//!
//! ```
//! use platform_core::Mode;
//! use platform_proto::websocket::{Decoder, Encoder, Role};
//!
//! # let random_mask = || [0x37, 0xfa, 0x21, 0x3d];
//! let mut client = Encoder::new(Role::Client, Mode::Bytes);
//! assert_eq!(client.encode(b"hello", random_mask)?, 5);
//!
//! let mut arrived = client.output().to_vec();
//! let mut server = Decoder::new(Role::Server, Mode::Bytes, 1024);
//! let decoded = server.decode(&mut arrived, |_ping| {});
//! assert_eq!(&arrived[..decoded.kept], b"hello");
//! # Ok::<(), platform_core::Reset>(())
//! ```
//!
//! Payloads stream through. Neither half gathers a frame, so an idle socket holds no buffer.

mod answer_timer;
mod control;
mod decoder;
mod encoder;
mod header;
mod mask;
mod output;
mod socket;
mod utf8;
mod wire;

pub use decoder::{Close, Decoded, Decoder};
pub use encoder::Encoder;
pub use socket::Socket;
pub use wire::WebSocket;

use platform_core::{Reset, ResetKind};

/// The code of a Close that reports no fault (RFC 6455, 7.4.1).
const NORMAL_CLOSURE: u16 = 1000;

/// Which end of a WebSocket this is. A client masks every frame, and a server masks none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The end that dialled.
    Client,
    /// The end that accepted.
    Server,
}

#[cold]
fn violation(what: impl core::fmt::Display) -> Reset {
    Reset::new(ResetKind::Protocol, alloc::format!("WebSocket: {what}"))
}
