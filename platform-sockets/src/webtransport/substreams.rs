//! All the substreams of a session: opening them, accepting them, and telling each of its events.

use std::collections::{HashMap, VecDeque};

use platform_core::{Direction, Instant, Reset};
use platform_proto::hub::Handle;
use quinn_proto::{Connection, Dir, ReadError, StreamEvent, StreamId};
use wtransport_proto::bytes::BytesReader;

use super::substream::{Held, Progress, Substream, cancel};

/// Each stream begins with these two numbers: that it is WebTransport's, and of which session.
const PREFACE: [u64; 2] = [0x41, 0];
const PREFACE_BYTES: &[u8] = &[0x40, 0x41, 0];

pub(super) fn handle(id: StreamId) -> Handle {
    Handle::Substream(id.into())
}

#[derive(Default)]
pub(super) struct Substreams {
    all: HashMap<StreamId, Substream>,
    held: Held,
    /// Those with bytes unacknowledged, and what their handles last saw.
    senders: HashMap<StreamId, Progress>,
    /// The deadline of each open that has no stream yet.
    opens: VecDeque<Instant>,
    /// The first of them, with what is left to write of its preface.
    opening: Option<(StreamId, &'static [u8])>,
    outbound: VecDeque<StreamId>,
    /// The peer's, with what has come of their prefaces.
    unannounced: HashMap<StreamId, Vec<u8>>,
    inbound: VecDeque<StreamId>,
    /// How many may be in the last two together.
    backlog: usize,
    pub(super) news: Vec<Handle>,
}

impl Substreams {
    pub(super) fn new(backlog: usize) -> Self {
        Self {
            backlog,
            ..Self::default()
        }
    }

    pub(super) fn count(&self) -> usize {
        self.all.len() + self.opens.len()
    }

    pub(super) fn get(&mut self, id: StreamId) -> &mut Substream {
        self.all
            .get_mut(&id)
            .expect("a substream outlives its wire")
    }

    /// Has its handle woken when acknowledgements change what it can do.
    pub(super) fn watch(&mut self, id: StreamId) {
        let progress = self.get(id).progress();
        self.senders.insert(id, progress);
    }

    pub(super) fn ask_for_one(&mut self, deadline: Instant) {
        self.opens.push_back(deadline);
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        self.opens.front().copied()
    }

    pub(super) fn next(&mut self) -> Option<(StreamId, Direction)> {
        let outbound = self
            .outbound
            .pop_front()
            .map(|id| (id, Direction::Outbound));
        outbound.or_else(|| Some((self.inbound.pop_front()?, Direction::Inbound)))
    }

    /// Opens as many as the peer allows.
    pub(super) fn open(&mut self, quic: &mut Connection) {
        while !self.opens.is_empty() {
            let next = self
                .opening
                .take()
                .or_else(|| Some((quic.streams().open(Dir::Bi)?, PREFACE_BYTES)));
            let Some((id, preface)) = next else {
                return;
            };
            self.all
                .entry(id)
                .or_insert_with(|| Substream::new(id, &self.held));
            match quic.send_stream(id).write(preface) {
                Ok(written) if written < preface.len() => {
                    self.opening = Some((id, &preface[written..]))
                }
                Err(quinn_proto::WriteError::Blocked) => return self.opening = Some((id, preface)),
                // If the peer has stopped it already, the substream will show that.
                _ => {
                    self.opens.pop_front();
                    self.outbound.push_back(id);
                    self.news.push(Handle::Connection);
                }
            }
        }
    }

    pub(super) fn admit(&mut self, id: StreamId, quic: &mut Connection) {
        if self.unannounced.len() + self.inbound.len() >= self.backlog {
            return cancel(id, quic);
        }
        self.all.insert(id, Substream::new(id, &self.held));
        self.read_preface(id, Vec::new(), quic);
    }

    fn read_preface(&mut self, id: StreamId, mut seen: Vec<u8>, quic: &mut Connection) {
        let is_ours = loop {
            let mut bytes = &seen[..];
            if let Some(numbers) = bytes.get_varint().zip(bytes.get_varint()) {
                break [numbers.0.into_inner(), numbers.1.into_inner()] == PREFACE;
            }
            let mut stream = quic.recv_stream(id);
            let Ok(mut chunks) = stream.read(true) else {
                break false;
            };
            match chunks.next(1) {
                Ok(Some(byte)) => seen.extend_from_slice(&byte.bytes),
                Err(ReadError::Blocked) => return drop(self.unannounced.insert(id, seen)),
                _ => break false,
            }
        };
        if is_ours {
            self.inbound.push_back(id);
            self.news.push(Handle::Connection);
        } else {
            self.release(id, quic);
        }
    }

    pub(super) fn on_event(&mut self, id: StreamId, event: &StreamEvent, quic: &mut Connection) {
        if let StreamEvent::Readable { .. } = event
            && let Some(seen) = self.unannounced.remove(&id)
        {
            return self.read_preface(id, seen, quic);
        }
        match (self.all.get_mut(&id), event) {
            (Some(stream), StreamEvent::Readable { .. }) => stream.on_readable(quic),
            (Some(stream), StreamEvent::Writable { .. }) => stream.on_writable(),
            (Some(stream), StreamEvent::Finished { .. }) => stream.on_acknowledged(),
            (Some(stream), StreamEvent::Stopped { .. }) => stream.on_stopped(quic),
            // It was dropped behind its FIN, which QUIC would keep for good.
            (None, StreamEvent::Stopped { .. }) => return cancel(id, quic),
            _ => return,
        }
        self.news.push(handle(id));
    }

    pub(super) fn note_acknowledgements(&mut self) {
        self.senders.retain(|id, seen| {
            let Some(stream) = self.all.get(id) else {
                return false;
            };
            if std::mem::replace(seen, stream.progress()) != *seen {
                self.news.push(handle(*id));
            }
            stream.awaits_acknowledgement()
        });
    }

    pub(super) fn release(&mut self, id: StreamId, quic: &mut Connection) {
        if let Some(stream) = self.all.remove(&id) {
            stream.release(quic);
        }
    }

    /// Nobody can take another substream.
    pub(super) fn release_unclaimed(&mut self, quic: &mut Connection) {
        self.backlog = 0;
        self.opens.clear();
        let mut ids: Vec<_> = self.unannounced.drain().map(|(id, _)| id).collect();
        ids.extend(self.opening.take().map(|(id, _)| id));
        ids.extend(self.outbound.drain(..).chain(self.inbound.drain(..)));
        for id in ids {
            self.release(id, quic);
        }
    }

    pub(super) fn fail(&mut self, reset: &Reset) {
        for (id, stream) in &mut self.all {
            stream.reset.get_or_insert_with(|| reset.clone());
            self.news.push(handle(*id));
        }
        self.news.push(Handle::Connection);
    }
}
