//! The stream type, which is the same on every transport.

use platform_core::{
    Details, Limits, Stream,
    wire::{Buffered, Wire},
};

/// A stream or substream of [`WasmPlatform`](crate::WasmPlatform).
// Boxed, so that a module which never dials WebRTC links none of it.
#[derive(Debug)]
pub struct WasmStream(Buffered<Box<dyn Wire + Send + Sync>>);

impl WasmStream {
    pub(crate) fn new(wire: impl Wire + Send + Sync + 'static, limits: &Limits) -> Self {
        Self(Buffered::new(Box::new(wire), limits))
    }

    pub(crate) fn with_details(self, details: Details) -> Self {
        Self(self.0.with_details(details))
    }
}

impl Stream for WasmStream {
    platform_core::__forward_stream!(self => self.0);
}
