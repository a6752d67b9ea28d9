//! A session as a whole: its link, the turns of its substreams, and its failure.

use std::{
    collections::VecDeque,
    mem,
    task::{Context, Poll},
};

use futures::future::BoxFuture;
use platform_core::{Instant, Limits, OpenError, Reset, ResetKind};
use platform_proto::{
    hub::{Handle, Machine},
    substreams::Table,
};

use super::substream::{Frame, Substream};
use crate::transport::socket::Socket;

pub(super) enum Link {
    Dialling(BoxFuture<'static, Result<Socket, Reset>>),
    Connected(Socket),
    Closed,
}

impl Link {
    fn post(&self, id: u64, frames: impl IntoIterator<Item = Frame>) {
        let Self::Connected(socket) = self else {
            return;
        };
        for frame in frames {
            if let Frame::Data(data) = &frame {
                socket.record_write(data);
            }
            socket.write_packet(frame.encode(id));
        }
    }

    fn has_room(&self) -> bool {
        matches!(self, Self::Connected(socket) if socket.has_room())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if let Self::Connected(socket) = self {
            socket.finish();
        }
    }
}

pub(super) struct Session {
    link: Link,
    pub(super) table: Table<Substream>,
    /// The dialler's ids are even, and the listener's odd.
    next_id: u64,
    /// The substreams with something in their outbox, in the order of their turns.
    turns: VecDeque<u64>,
    has_work: bool,
}

impl Session {
    pub(super) fn new(link: Link, limits: &Limits, began: Instant) -> Self {
        let mut table = Table::new(limits, began);
        let is_listener = matches!(link, Link::Connected(_));
        if is_listener {
            table.establish();
        }
        Self {
            link,
            table,
            next_id: is_listener.into(),
            turns: VecDeque::new(),
            has_work: true,
        }
    }

    pub(super) fn open(&mut self, now: Instant) -> Result<(), OpenError> {
        self.has_work = true;
        self.table.request_open(now)
    }

    /// Runs `act` on a substream that has a handle, and sends what that makes.
    pub(super) fn on<T>(&mut self, id: u64, act: impl FnOnce(&mut Substream) -> T) -> T {
        let stream = self
            .table
            .get_mut(id)
            .expect("a substream outlives its handle");
        let was_idle = stream.outbox.is_empty();
        let result = act(stream);
        self.link.post(id, stream.control.drain(..));
        if was_idle && !stream.outbox.is_empty() {
            self.turns.push_back(id);
            self.has_work = true;
        }
        result
    }

    pub(super) fn fail(&mut self, reset: Reset) {
        self.link = Link::Closed;
        self.table.fail(reset, |_, stream, loss| {
            stream.reset.get_or_insert(loss);
        });
    }

    fn cancel(&mut self, id: u64) {
        if let Some(stream) = self.table.remove(id) {
            self.link.post(id, stream.cancel());
        }
    }

    fn receive(&mut self, cx: &mut Context<'_>) -> Result<(), Reset> {
        if let Link::Dialling(dial) = &mut self.link
            && let Poll::Ready(socket) = dial.as_mut().poll(cx)?
        {
            self.link = Link::Connected(socket);
            self.table.establish();
        }
        while let Link::Connected(socket) = &mut self.link
            && let Poll::Ready(packet) = socket.poll_read(cx)?
        {
            let hung_up = || Reset::new(ResetKind::Peer, "the peer closed the session");
            let malformed = || Reset::new(ResetKind::Protocol, "the peer sent no QUIC frame");
            let (id, frame) = Frame::decode(&packet.ok_or_else(hung_up)?).ok_or_else(malformed)?;
            self.on_frame(id, frame);
        }
        Ok(())
    }

    fn on_frame(&mut self, id: u64, frame: Frame) {
        if let Some(stream) = self.table.get_mut(id) {
            stream.on_frame(frame);
            self.link.post(id, stream.control.drain(..));
            self.table.mark_changed(Handle::Substream(id));
        } else if matches!(frame, Frame::Open) {
            if self.table.admit(|| (id, Substream::default())) {
                self.table.announce(id);
            } else {
                self.link.post(id, Substream::default().cancel());
            }
        }
    }

    fn send(&mut self) {
        while self.table.is_established() && self.table.unstarted_opens() > 0 {
            let id = self.next_id;
            self.next_id += 2;
            self.table.insert(id, Substream::default());
            self.table.start_open(id);
            self.table.finish_open();
            self.link.post(id, [Frame::Open]);
        }
        // The waker that reading has left is woken when there is room, too.
        while self.link.has_room()
            && let Some(id) = self.turns.pop_front()
        {
            if let Some(stream) = self.table.get_mut(id)
                && !stream.outbox.is_empty()
            {
                self.link
                    .post(id, [Frame::Data(mem::take(&mut stream.outbox))]);
                self.table.mark_changed(Handle::Substream(id));
            }
        }
    }

    fn exchange(&mut self, cx: &mut Context<'_>, now: Instant) -> Result<(), Reset> {
        self.table.check_reset()?;
        self.receive(cx)?;
        self.send();
        if self.table.is_overdue(now) {
            return Err(Reset::new(ResetKind::TimedOut, "the peer did not answer"));
        }
        Ok(())
    }
}

impl Machine for Session {
    fn drive(&mut self, cx: &mut Context<'_>, now: Instant) -> Option<Instant> {
        self.has_work = false;
        if let Err(reset) = self.exchange(cx, now) {
            self.fail(reset);
        }
        self.table.deadline()
    }

    fn has_work(&self) -> bool {
        self.has_work
    }

    fn take_changed(&mut self) -> Vec<Handle> {
        self.table.take_changed()
    }

    fn release(&mut self, handle: Handle, _: Instant) {
        match handle {
            Handle::Connection => {
                let untaken = self.table.abandon_untaken();
                untaken.into_iter().for_each(|id| self.cancel(id));
            }
            Handle::Substream(id) => self.cancel(id),
        }
    }
}
