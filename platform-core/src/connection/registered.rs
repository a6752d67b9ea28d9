//! A connection that is in its platform's registry (rules 31 and 32).

use core::{
    mem,
    task::{Context, Waker},
};

use super::{Connection, Direction, Fingerprints, OpenError};
use crate::{Reset, Ticket, registry::Member};

pub(super) struct Registered<C> {
    connection: C,
    /// Once it is reset, it has left the registry.
    state: Result<Member, Reset>,
}

impl<C: Connection> Registered<C> {
    pub(super) fn new(connection: C, ticket: &Ticket) -> Self {
        let state = Ok(ticket.begin_connection());
        Self { connection, state }
    }

    /// Gives the reset, if there is one or the network has changed.
    fn check(&mut self) -> Result<(), Reset> {
        let member = self.state.as_ref().map_err(Reset::clone)?;
        member.check().inspect_err(|reset| {
            self.connection.reset();
            self.end(reset);
        })
    }

    fn end(&mut self, reset: &Reset) {
        if self.state.is_ok()
            && let Ok(member) = mem::replace(&mut self.state, Err(reset.clone()))
        {
            member.end_connection(reset);
        }
    }
}

impl<C: Connection> Connection for Registered<C> {
    type Stream = C::Stream;

    fn open_substream(&mut self) -> Result<(), OpenError> {
        self.check()?;
        self.connection.open_substream()
    }

    fn pending_opens(&self) -> usize {
        self.connection.pending_opens()
    }

    fn drive(&mut self, cx: &mut Context<'_>) -> Result<(), Reset> {
        if let Ok(member) = &mut self.state {
            member.register(cx);
        }
        let checked = self.check();
        let driven = self.connection.drive(cx);
        checked.and(driven).inspect_err(|reset| self.end(reset))
    }

    fn take_substream(&mut self, direction: Direction) -> Option<C::Stream> {
        self.connection.take_substream(direction)
    }

    fn fingerprints(&self) -> Option<&Fingerprints> {
        self.connection.fingerprints()
    }

    fn reset(&mut self) {
        if self.check().is_ok() {
            self.connection.reset();
            // A substream's poll may have met an earlier reset, whose reason stays.
            let _ = self.drive(&mut Context::from_waker(Waker::noop()));
        }
    }
}
