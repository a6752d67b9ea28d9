//! The stream type, which is the same on every transport.

use platform_core::{
    Limits, Stream,
    wire::{Buffered, Wire},
};

/// A stream or substream of a [`SocketPlatform`](crate::SocketPlatform).
#[derive(Debug)]
pub struct SocketStream(Buffered<Box<dyn Wire + Send + Sync>>);

impl SocketStream {
    pub(crate) fn new(wire: impl Wire + Send + Sync + 'static, limits: &Limits) -> Self {
        Self(Buffered::new(Box::new(wire), limits))
    }
}

impl Stream for SocketStream {
    platform_core::__forward_stream!(self => self.0);
}
