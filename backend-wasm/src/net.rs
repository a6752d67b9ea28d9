//! Streams and connections on the host's transports.

pub(crate) mod channels;
pub(crate) mod connection;
pub(crate) mod dial;
pub(crate) mod request;
pub(crate) mod socket;
pub(crate) mod webtransport;

use platform_core::{
    Limits, Ticket,
    wire::{BoxedWire, Buffered, Closer, Wire},
};

use crate::{executor, time::HostClock};

/// A stream or substream of [`WasmPlatform`](crate::WasmPlatform), on any transport.
pub type WasmStream = Buffered<BoxedWire>;

fn stream_on(
    wire: impl Wire + Send + Sync + 'static,
    limits: &Limits,
    ticket: &Ticket,
) -> WasmStream {
    let closer = Closer::new(HostClock, |_, _, task| executor::spawn_linger(task), ticket);
    WasmStream::boxed(wire, limits, closer)
}
