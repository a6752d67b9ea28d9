//! A connection whose transport is chosen at run time.

use alloc::boxed::Box;
use core::{fmt, task::Context};

use super::{Connection, Direction, Fingerprints, OpenError, registered::Registered};
use crate::{Reset, Stream, Ticket};

/// Any [`Connection`] whose substreams are of the type `S`, as one type.
///
/// It is the connection type of each backend in this project, whatever the transport.
pub struct BoxedConnection<S>(Box<dyn Connection<Stream = S> + Send + Sync>);

impl<S: Stream + 'static> BoxedConnection<S> {
    pub(crate) fn new(connection: impl Connection<Stream = S> + Send + Sync + 'static) -> Self {
        Self(Box::new(connection))
    }

    /// Boxes a backend's `connection`, and enters it in the registry that gave `ticket`.
    pub fn registered(
        connection: impl Connection<Stream = S> + Send + Sync + 'static,
        ticket: &Ticket,
    ) -> Self {
        Self::new(Registered::new(connection, ticket))
    }
}

impl<S: Stream> Connection for BoxedConnection<S> {
    type Stream = S;

    fn take_substream(&mut self, direction: Direction) -> Option<S> {
        self.0.take_substream(direction)
    }

    forward!(self => self.0);
}

impl<S> fmt::Debug for BoxedConnection<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BoxedConnection").finish_non_exhaustive()
    }
}
