//! The handles of a session. Polling any of them drives it for all.

use std::{
    sync::Arc,
    task::{Context, Poll},
};

use platform_core::{
    Connection, Direction, Fingerprints, Limits, OpenError, Reset,
    wire::{Closer, Inbox, Received, SendFailure, Wire},
};
use platform_proto::hub::{Handle, Hub};
use quinn_proto::StreamId;

use super::{
    session::Session,
    substream,
    substreams::{handle, stream_id},
};
use crate::{SocketStream, any_clock::AnyClock};

#[derive(Debug)]
pub(crate) struct WebTransportConnection {
    pub(super) hub: Arc<Hub<Session, AnyClock>>,
    pub(super) limits: Limits,
    pub(super) closer: Closer,
}

impl Connection for WebTransportConnection {
    type Stream = SocketStream;

    fn open_substream(&mut self) -> Result<(), OpenError> {
        let now = self.hub.now();
        self.hub.run(|session| session.open(now))
    }

    fn pending_opens(&self) -> usize {
        self.hub
            .peek(|session| session.substreams.table.pending_opens())
    }

    fn drive(&mut self, cx: &mut Context<'_>) -> Result<(), Reset> {
        let check = |session: &mut Session| session.substreams.table.check_reset();
        self.hub.poll(Handle::Connection, cx, check)
    }

    fn take_substream(&mut self, direction: Direction) -> Option<SocketStream> {
        let number = self
            .hub
            .peek(|session| session.substreams.table.take(direction))?;
        let (hub, id) = (self.hub.clone(), stream_id(number));
        Some(SocketStream::boxed(
            SubstreamWire { hub, id },
            &self.limits,
            self.closer.clone(),
        ))
    }

    fn fingerprints(&self) -> Option<&Fingerprints> {
        None
    }

    fn reset(&mut self) {
        self.hub.run(|session| session.fail(Reset::local()));
    }
}

impl Drop for WebTransportConnection {
    fn drop(&mut self) {
        self.hub.release(Handle::Connection);
    }
}

struct SubstreamWire {
    hub: Arc<Hub<Session, AnyClock>>,
    id: StreamId,
}

impl SubstreamWire {
    fn poll<T>(&self, cx: &Context<'_>, act: impl FnOnce(&mut Session) -> T) -> T {
        self.hub.poll(handle(self.id), cx, act)
    }
}

impl Wire for SubstreamWire {
    fn signals_half_close(&self) -> bool {
        true
    }

    fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        inbox: &mut Inbox<'_>,
    ) -> Poll<Result<Received, Reset>> {
        self.poll(cx, |session| {
            let (substreams, quic) = session.parts();
            let (received, owes_window) = substreams.get(self.id).receive(inbox, quic);
            session.has_work |= owes_window;
            received
        })
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<Result<usize, SendFailure>> {
        self.poll(cx, |session| {
            let (substreams, quic) = session.parts();
            let sent = substreams.get(self.id).send(data, quic);
            substreams.track_sender(self.id);
            session.has_work |= sent.is_ready();
            sent
        })
    }

    /// QUIC's window lies below the bound. One byte stands for it, so that a flush waits until no
    /// poll is needed to get the rest out.
    fn unflushed(&self) -> usize {
        let progress = self
            .hub
            .peek(|session| session.substreams.get(self.id).progress());
        usize::from(!progress.is_flushed)
    }

    fn unacknowledged(&self) -> Option<usize> {
        self.hub
            .peek(|session| session.substreams.get(self.id).unacknowledged())
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.poll(cx, |session| {
            let stream = session.substreams.get(self.id);
            stream.check_send()?;
            if stream.progress().is_flushed {
                Poll::Ready(Ok(()))
            } else {
                Poll::Pending
            }
        })
    }

    fn poll_end_send(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), SendFailure>> {
        self.poll(cx, |session| {
            session.has_work = true;
            let (substreams, quic) = session.parts();
            Poll::Ready(substreams.get(self.id).end_send(quic))
        })
    }

    fn poll_finish(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Reset>> {
        self.poll(cx, |session| session.substreams.get(self.id).poll_finish())
    }

    /// The frames leave with the drop that follows.
    fn abort(&mut self, _: &Reset) {
        self.hub
            .peek(|session| substream::cancel(self.id, session.parts().1));
    }
}

impl Drop for SubstreamWire {
    fn drop(&mut self) {
        self.hub.release(handle(self.id));
    }
}
