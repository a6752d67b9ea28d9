//! Streams and connections on the host's transports.

pub(crate) mod channels;
pub(crate) mod connection;
pub(crate) mod dial;
pub(crate) mod request;
pub(crate) mod socket;
pub(crate) mod webtransport;

use platform_core::{
    Limits,
    wire::{BoxedWire, Buffered, Closer, LingerBudget, Wire},
};

use crate::time::HostClock;

/// A stream or substream of [`WasmPlatform`](crate::WasmPlatform), on any transport.
pub type WasmStream = Buffered<BoxedWire>;

fn stream_on(wire: impl Wire + Send + Sync + 'static, limits: &Limits) -> WasmStream {
    thread_local! {
        /// All handles share the module's executor, and so its budget.
        static BUDGET: LingerBudget = LingerBudget::default();
    }
    WasmStream::boxed(
        wire,
        limits,
        Closer::new(HostClock, BUDGET.with(Clone::clone)),
    )
}
