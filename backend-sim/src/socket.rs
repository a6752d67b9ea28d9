//! The handle of one end of a connection. It keeps one waker, for both directions.

use std::{
    future::poll_fn,
    task::{Context, Poll},
    time::Duration,
};

use platform_core::Reset;

use crate::{
    network::{End, EndId, Packet, Port},
    world::{HostId, Shared, World},
};

/// The most that one packet carries. A real one is smaller, but a system joins them for a read.
const MAX_PACKET: usize = 16 * 1024;
/// One write in so many is cut in two, so that a reader cannot count on whole messages.
const CUT_ONE_IN: u64 = 8;

pub(crate) struct Socket {
    shared: Shared,
    id: EndId,
    /// What a handshake read beyond its own end.
    put_back: Vec<u8>,
}

impl Socket {
    pub(crate) fn new(shared: Shared, id: EndId) -> Self {
        let put_back = Vec::new();
        Self {
            shared,
            id,
            put_back,
        }
    }

    pub(crate) async fn connect(shared: &Shared, from: HostId, to: Port) -> Result<Self, Reset> {
        let socket = Self::new(shared.clone(), shared.with(|world| world.dial(from, to)));
        let answer = |end: &End| match end.is_accepted {
            true => Some(Ok(())),
            false => end.reset.clone().map(Err),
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
        let end = world.network.end(self.id);
        if let Some(found) = look(end) {
            return Poll::Ready(found);
        }
        world.wakers.register(&mut end.waker, cx.waker());
        Poll::Pending
    }

    /// The next packet's bytes, or `None` at the peer's end.
    pub(crate) fn poll_read(&mut self, cx: &Context<'_>) -> Poll<Result<Option<Vec<u8>>, Reset>> {
        if !self.put_back.is_empty() {
            return Poll::Ready(Ok(Some(std::mem::take(&mut self.put_back))));
        }
        self.shared.with(|world| match world.receive(self.id) {
            Some(data) => Poll::Ready(Ok(Some(data))),
            None => self.poll_in(world, cx, |end| match end.has_peer_ended {
                true => Some(Ok(None)),
                false => end.reset.clone().map(Err),
            }),
        })
    }

    pub(crate) async fn read(&mut self) -> Result<Option<Vec<u8>>, Reset> {
        poll_fn(|cx| self.poll_read(cx)).await
    }

    pub(crate) fn put_back(&mut self, bytes: Vec<u8>) {
        self.put_back = bytes;
    }

    pub(crate) fn has_room(&self) -> bool {
        self.shared.with(|w| w.network.end(self.id).room() > 0)
    }

    /// How many bytes may be written, once that is any.
    pub(crate) fn poll_room(&self, cx: &Context<'_>) -> Poll<Result<usize, Reset>> {
        self.poll(cx, |end| match &end.reset {
            Some(reset) => Some(Err(reset.clone())),
            None => (end.room() > 0).then(|| Ok(end.room())),
        })
    }

    /// A reset that has stopped the sending side. One that follows our end is for a read to find.
    pub(crate) fn poll_reset(&self, cx: &Context<'_>) -> Poll<Reset> {
        self.poll(cx, |end| end.reset.clone().filter(|_| !end.has_ended))
    }

    /// Sends a stretch of a byte stream. It is for the caller to keep to the room.
    pub(crate) fn write(&self, bytes: &[u8]) {
        self.shared.with(|world| {
            let cut = match world.random.below(CUT_ONE_IN) {
                0 => world.random.index(bytes.len()),
                _ => 0,
            };
            let (head, tail) = bytes.split_at(cut);
            for packet in head.chunks(MAX_PACKET).chain(tail.chunks(MAX_PACKET)) {
                world.send(self.id, Packet::Data(packet.into()));
            }
        });
    }

    /// Sends bytes that one read gives whole.
    pub(crate) fn write_packet(&self, packet: Vec<u8>) {
        self.shared.with(|w| w.send(self.id, Packet::Data(packet)));
    }

    /// Ends the sending side. From then on a drop is no reset.
    pub(crate) fn finish(&self) {
        self.shared.with(|world| {
            if !std::mem::replace(&mut world.network.end(self.id).has_ended, true) {
                world.send(self.id, Packet::End);
            }
        });
    }

    pub(crate) fn abort(&self) {
        self.shared.with(|w| w.abort(self.id, Reset::local()));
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

impl Drop for Socket {
    fn drop(&mut self) {
        self.shared.with(|world| world.release(self.id));
    }
}
