//! A session as a [`Connection`], and its streams as wires.

use std::task::{Context, Poll, ready};

use platform_core::{
    Connection, Direction, Fingerprints, Limits, OpenError, Reset, Ticket,
    wire::{Closer, Inbox, Received, SendFailure, Wire},
};

use super::{
    SessionHub,
    bare::{BareSession, BareStream},
};
use crate::{
    handles::platform::SimPlatform,
    transport::{channels::SimConnection, stream::SimStream, traced::Traced},
};

struct WebTransportConnection {
    session: BareSession,
    host: SimPlatform,
    limits: Limits,
    closer: Closer,
}

pub(super) fn new(
    host: &SimPlatform,
    hub: SessionHub,
    limits: Limits,
    ticket: &Ticket,
) -> SimConnection {
    let connection = WebTransportConnection {
        session: BareSession(hub),
        host: host.clone(),
        limits,
        closer: host.closer(ticket),
    };
    SimConnection::registered(connection, ticket)
}

impl Connection for WebTransportConnection {
    type Stream = SimStream;

    fn open_substream(&mut self) -> Result<(), OpenError> {
        self.session.open()
    }

    fn pending_opens(&self) -> usize {
        self.session.0.peek(|session| session.table.pending_opens())
    }

    fn drive(&mut self, cx: &mut Context<'_>) -> Result<(), Reset> {
        self.session.drive(cx)
    }

    fn take_substream(&mut self, direction: Direction) -> Option<SimStream> {
        let wire = SubstreamWire(self.session.take(direction)?);
        let wire = Traced::new(wire, &self.host, "a substream");
        Some(SimStream::boxed(wire, &self.limits, self.closer.clone()))
    }

    fn fingerprints(&self) -> Option<&Fingerprints> {
        None
    }

    fn reset(&mut self) {
        self.session.close();
    }
}

struct SubstreamWire(BareStream);

impl Wire for SubstreamWire {
    fn signals_half_close(&self) -> bool {
        true
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        let data = ready!(self.0.poll_read(cx, inbox.room()))?;
        Poll::Ready(Ok(data.map_or(Received::End, |data| {
            inbox.copy_from(&data);
            Received::Progress
        })))
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        self.0.poll_write(cx, data)
    }

    fn unflushed(&self) -> usize {
        self.0.peek(|stream| stream.unflushed())
    }

    fn unacknowledged(&self) -> Option<usize> {
        self.0.peek(|stream| stream.unacknowledged())
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.0.poll_flush(cx)
    }

    fn poll_end_send(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.0.poll_end_send(cx)
    }

    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        self.0.poll_stopped(cx).map_ok(drop)
    }

    /// The frames leave with the drop that follows.
    fn abort(&mut self, _: &Reset) {}
}
