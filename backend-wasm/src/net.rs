//! Streams and connections on the host's transports.

pub(crate) mod channels;
pub(crate) mod connection;
pub(crate) mod dial;
pub(crate) mod request;
pub(crate) mod socket;
pub(crate) mod webtransport;

use platform_core::wire::{BoxedWire, Buffered};

/// A stream or substream of [`WasmPlatform`](crate::WasmPlatform), on any transport.
pub type WasmStream = Buffered<BoxedWire>;
