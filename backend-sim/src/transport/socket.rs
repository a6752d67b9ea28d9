//! The handle of one end of a connection. It keeps one waker, for both directions.

use std::{
    future::poll_fn,
    task::{Context, Poll, Waker, ready},
    time::Duration,
};

use platform_core::Reset;

use crate::{
    handles::{clock::KeepAliveClock, sim::Sim},
    state::{
        connection::{End, EndId, Packet},
        host::{HostId, Port},
        wakers::{Waiter, WakerId},
        world::{Shared, World},
    },
};

/// The most that one packet carries. A real one is smaller, but a system joins them for a read.
const MAX_PACKET: usize = 16 * 1024;
/// One write in so many is cut in two, so that a reader cannot count on whole messages.
const CUT_ONE_IN: u64 = 8;

pub(crate) struct Socket {
    shared: Shared,
    id: EndId,
    /// What a reader had no use or no room for.
    put_back: Vec<u8>,
    /// When a read last left nothing behind. Until that changes, polls need not take the lock.
    quiet: Option<Look>,
}

/// The world's epoch, and a waker whose address passes to no other while that lasts: the end keeps
/// it alive, or it is a task's own, and a new task begins a new epoch.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Look(u64, WakerId);

impl Look {
    fn new(shared: &Shared, waker: &Waker) -> Self {
        Self(shared.epoch(), WakerId::of(waker))
    }
}

impl Socket {
    pub(crate) fn new(shared: Shared, id: EndId) -> Self {
        let put_back = Vec::new();
        Self {
            shared,
            id,
            put_back,
            quiet: None,
        }
    }

    pub(crate) async fn connect(shared: &Shared, from: HostId, to: Port) -> Result<Self, Reset> {
        let socket = Self::new(shared.clone(), shared.with(|world| world.dial(from, to)));
        let answer = |end: &End| {
            if end.is_accepted {
                Some(Ok(()))
            } else {
                end.reset.as_deref().cloned().map(Err)
            }
        };
        poll_fn(|cx| socket.poll(cx, answer)).await?;
        Ok(socket)
    }

    fn poll<T>(&self, cx: &Context<'_>, look: impl FnOnce(&End) -> Option<T>) -> Poll<T> {
        self.shared.with(|world| self.poll_in(world, cx, look))
    }

    fn poll_in<T>(
        &self,
        world: &mut World,
        cx: &Context<'_>,
        look: impl FnOnce(&End) -> Option<T>,
    ) -> Poll<T> {
        if is_held_up(world, self.id, cx) {
            return Poll::Pending;
        }
        let end = world.network.end(self.id);
        if let Some(found) = look(end) {
            return Poll::Ready(found);
        }
        world.wakers.register(&mut end.waiter, cx.waker());
        Poll::Pending
    }

    /// The next packet's bytes, or `None` at the peer's end.
    #[inline(always)]
    pub(crate) fn poll_read(&mut self, cx: &Context<'_>) -> Poll<Result<Option<Vec<u8>>, Reset>> {
        if !self.put_back.is_empty() {
            return Poll::Ready(Ok(Some(std::mem::take(&mut self.put_back))));
        }
        if self.is_quiet(cx) {
            return Poll::Pending;
        }
        self.shared.with(
            #[inline(always)]
            |world| {
                if is_held_up(world, self.id, cx) {
                    return Poll::Pending;
                }
                let data = world.receive(self.id);
                let end = world.network.end(self.id);
                if end.is_quiet() {
                    end.is_reading = true;
                    world.wakers.register(&mut end.waiter, cx.waker());
                    let kept = match &end.waiter {
                        Some(Waiter::Other(kept)) => kept,
                        _ => cx.waker(),
                    };
                    self.quiet = Some(Look::new(&self.shared, kept));
                }
                match (data, end.has_peer_ended, end.reset.as_deref()) {
                    (None, false, None) => Poll::Pending,
                    (None, false, Some(reset)) => Poll::Ready(Err(reset.clone())),
                    (data, ..) => Poll::Ready(Ok(data)),
                }
            },
        )
    }

    fn is_quiet(&self, cx: &Context<'_>) -> bool {
        self.quiet == Some(Look::new(&self.shared, cx.waker()))
    }

    pub(crate) async fn read(&mut self) -> Result<Option<Vec<u8>>, Reset> {
        poll_fn(|cx| self.poll_read(cx)).await
    }

    /// It gives `None` if the peer ends first.
    pub(crate) async fn read_exact(&mut self, length: usize) -> Result<Option<Vec<u8>>, Reset> {
        let mut bytes = Vec::new();
        while bytes.len() < length {
            let Some(more) = self.read().await? else {
                return Ok(None);
            };
            bytes.extend(more);
        }
        if bytes.len() > length {
            self.put_back(bytes.split_off(length));
        }
        Ok(Some(bytes))
    }

    pub(crate) fn put_back(&mut self, bytes: Vec<u8>) {
        self.put_back = bytes;
    }

    /// The seed's next number.
    pub(crate) fn random(&self) -> u64 {
        self.shared.with(|world| world.random.next())
    }

    pub(crate) fn has_room(&self) -> bool {
        self.shared.with(|w| w.network.end(self.id).room() > 0)
    }

    /// Sends as much of a stretch of a byte stream as there is room for, and says how much.
    #[inline(always)]
    pub(crate) fn poll_write(&self, cx: &Context<'_>, bytes: &[u8]) -> Poll<Result<usize, Reset>> {
        self.shared.with(|world| {
            let taken = bytes.len().min(ready!(self.poll_in(world, cx, room))?);
            world.record_write(self.id, &bytes[..taken]);
            self.write_in(world, &bytes[..taken]);
            Poll::Ready(Ok(taken))
        })
    }

    pub(crate) fn poll_room(&self, cx: &Context<'_>) -> Poll<Result<usize, Reset>> {
        self.poll(cx, room)
    }

    /// A reset that has stopped the sending side. One that follows our end is for a read to find.
    #[inline(always)]
    pub(crate) fn poll_reset(&self, cx: &Context<'_>) -> Poll<Reset> {
        if self.is_quiet(cx) {
            return Poll::Pending;
        }
        self.poll(cx, |end| {
            end.reset.as_deref().cloned().filter(|_| !end.has_ended)
        })
    }

    /// Sends bytes that the trace must not show, such as a handshake's, whatever the room.
    pub(crate) fn write(&self, bytes: &[u8]) {
        self.shared.with(|world| self.write_in(world, bytes));
    }

    #[inline(always)]
    fn write_in(&self, world: &mut World, bytes: &[u8]) {
        if !world.network.end(self.id.other()).is_held {
            // These bytes will draw a reset before any later opening of our window reaches the peer.
            world.discard_unsent(self.id.other());
        }
        let cut = match world.random.below(CUT_ONE_IN) {
            0 => world.random.index(bytes.len()),
            _ => 0,
        };
        let (head, tail) = bytes.split_at(cut);
        for part in [head, tail] {
            for packet in part.chunks(MAX_PACKET) {
                world.send(self.id, Packet::Data(packet.into()));
            }
        }
    }

    /// Sends bytes that one read gives whole.
    pub(crate) fn write_packet(&self, packet: Vec<u8>) {
        self.shared
            .with(|w| w.send(self.id, Packet::Data(packet.into())));
    }

    /// Shows in the trace the part of a packet that a client wrote.
    pub(crate) fn record_write(&self, bytes: &[u8]) {
        self.shared.with(|world| world.record_write(self.id, bytes));
    }

    /// Ends the sending side. From then on a drop is no reset.
    pub(crate) fn finish(&self) {
        self.shared.with(|world| {
            if !std::mem::replace(&mut world.network.end(self.id).has_ended, true) {
                world.send(self.id, Packet::End);
            }
        });
    }

    pub(crate) fn abort(&self, reason: Reset) {
        self.shared.with(|world| world.abort(self.id, reason));
    }

    /// Marks it as a WebSocket's, and gives the clock for its pings.
    pub(crate) fn answer_pings(&self) -> KeepAliveClock {
        let host = self.shared.with(|world| {
            let end = world.network.end(self.id);
            end.answers_pings = true;
            end.host
        });
        KeepAliveClock {
            host,
            sim: Sim(self.shared.clone()),
            connection: self.id.0,
        }
    }

    /// The bytes that are on their way. After a reset, those that the peer is not known to have read.
    pub(crate) fn unacknowledged(&self) -> usize {
        self.shared.with(|world| {
            let end = world.network.end(self.id);
            match end.reset {
                Some(_) => end.outstanding,
                None => end.flight.iter_mut().map(|(_, sent)| sent.size()).sum(),
            }
        })
    }

    /// Resets it once it has been cut off for so long, even if it sends nothing.
    pub(crate) fn set_patience(&self, patience: Duration) {
        self.shared.with(|w| w.set_patience(self.id, patience));
    }

    /// Stops slowing the peer, and resets it once more than `limit` bytes are unread.
    pub(crate) fn read_eagerly(&self, limit: usize) {
        (self.shared).with(|world| world.network.end(self.id).unread_limit = Some(limit));
    }
}

#[inline(always)]
fn is_held_up(world: &mut World, id: EndId, cx: &Context<'_>) -> bool {
    if world.faults.is_unused() {
        return false;
    }
    let host = world.network.end(id).host;
    world.holds_up(host, cx.waker())
}

fn room(end: &End) -> Option<Result<usize, Reset>> {
    match end.reset.as_deref() {
        Some(reset) => Some(Err(reset.clone())),
        None => (end.room() > 0).then(|| Ok(end.room())),
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.shared.with(|world| world.release(self.id));
    }
}
