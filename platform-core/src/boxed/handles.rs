//! The streams and connections of a boxed platform.

use alloc::boxed::Box;
use core::{
    fmt::Debug,
    task::{Context, Poll},
};

use crate::{Connection, Direction, Fingerprints, OpenError, Reset, Stream};

trait AnyStream: Stream + Send + Sync + Debug {}
impl<S: Stream + Send + Sync + Debug> AnyStream for S {}

/// A stream or substream of a [`BoxedPlatform`](crate::BoxedPlatform).
#[derive(Debug)]
pub struct BoxedStream(Box<dyn AnyStream>);

impl BoxedStream {
    pub(super) fn new(stream: impl Stream + Send + Sync + Debug + 'static) -> Self {
        Self(Box::new(stream))
    }
}

impl Stream for BoxedStream {
    crate::forward::forward_stream!(self => self.0);
}

trait AnyConnection: Connection<Stream = BoxedStream> + Send + Sync + Debug {}
impl<C: Connection<Stream = BoxedStream> + Send + Sync + Debug> AnyConnection for C {}

/// A connection of a [`BoxedPlatform`](crate::BoxedPlatform).
#[derive(Debug)]
pub struct BoxedConnection(Box<dyn AnyConnection>);

impl BoxedConnection {
    pub(super) fn new<C>(connection: C) -> Self
    where
        C: Connection<Stream: Send + Sync + Debug + 'static> + Send + Sync + Debug + 'static,
    {
        Self(Box::new(BoxingStreams(connection)))
    }
}

impl Connection for BoxedConnection {
    type Stream = BoxedStream;
    crate::__forward_connection!(self => self.0);
}

#[derive(Debug)]
struct BoxingStreams<C>(C);

#[deny(
    clippy::missing_trait_methods,
    reason = "a default would hide the backend's own"
)]
impl<C: Connection<Stream: Send + Sync + Debug + 'static>> Connection for BoxingStreams<C> {
    type Stream = BoxedStream;

    fn open_substream(&mut self) -> Result<(), OpenError> {
        self.0.open_substream()
    }

    fn poll_next_substream(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(BoxedStream, Direction), Reset>> {
        let next = self.0.poll_next_substream(cx);
        next.map_ok(|(stream, direction)| (BoxedStream::new(stream), direction))
    }

    fn fingerprints(&self) -> Option<&Fingerprints> {
        self.0.fingerprints()
    }

    fn reset(&mut self) {
        self.0.reset();
    }
}
