//! libp2p WebRTC-direct, less the transport: rules 16 to 18, once for every backend.
//!
//! A backend implements [`DataChannels`] on a peer connection. [`WebRtcConnection`] makes a
//! [`Connection`](platform_core::Connection) of that, and a [`SubstreamWire`] of each channel. They hold
//! the framing, the half-close, the backlog, the limits and the deadlines, and they let handles in
//! different tasks drive the one transport.

mod agenda;
mod channel;
mod channels;
mod connection;
mod frame;
mod multiplexer;
mod outbox;
mod queue;
mod setup;
mod substream;
#[cfg(test)]
mod tests;

pub use channels::{ChannelEvent, ChannelId, DataChannels};
pub use connection::{Driver, WebRtcConnection};
pub use frame::MAX_FRAME;
pub use setup::Setup;
pub use substream::SubstreamWire;
