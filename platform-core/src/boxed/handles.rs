//! The streams of a boxed platform.

use alloc::boxed::Box;
use core::{fmt::Debug, task::Context};

use crate::{Connection, Direction, Fingerprints, OpenError, Reset, Stream};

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

/// A connection whose substreams are boxed as they are taken.
pub(super) struct BoxingSubstreams<C>(pub(super) C);

impl<C: Connection<Stream: Send + Sync + Debug + 'static>> Connection for BoxingSubstreams<C> {
    type Stream = BoxedStream;

    fn take_substream(&mut self, direction: Direction) -> Option<BoxedStream> {
        self.0.take_substream(direction).map(BoxedStream::new)
    }

    crate::connection::forward!(self => self.0);
}
