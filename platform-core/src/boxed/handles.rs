//! The streams of a boxed platform.

use alloc::boxed::Box;
use core::fmt::Debug;

use crate::Stream;

trait AnyStream: Stream + Send + Sync + Debug {}
impl<S: Stream + Send + Sync + Debug> AnyStream for S {}

/// A stream or substream of a [`BoxedPlatform`](crate::BoxedPlatform).
#[derive(Debug)]
pub struct BoxedStream(Box<dyn AnyStream>);

impl BoxedStream {
    /// Boxes `stream`.
    pub fn new(stream: impl Stream + Send + Sync + Debug + 'static) -> Self {
        Self(Box::new(stream))
    }
}

impl Stream for BoxedStream {
    crate::forward::forward_stream!(self => self.0);
}
