//! QUIC's streams as the substreams of a session: their prefaces, and the events of each.

use std::{collections::HashMap, mem};

use platform_core::{Instant, Limits};
use platform_proto::{hub::Handle, substreams::Table};
use quinn_proto::{Connection, Dir, ReadError, StreamEvent, StreamId, VarInt, WriteError};
use wtransport_proto::bytes::BytesReader;

use super::substream::{Held, Progress, Substream, cancel};

/// Each stream begins with these two numbers: that it is WebTransport's, and of which session.
const PREFACE: [u64; 2] = [0x41, 0];
/// The same, as QUIC's variable-length integers.
const PREFACE_BYTES: &[u8] = &[0x40, 0x41, 0];

pub(super) fn handle(id: StreamId) -> Handle {
    Handle::Substream(id.into())
}

/// The stream that has this number in the table.
pub(super) fn stream_id(number: u64) -> StreamId {
    VarInt::from_u64(number).unwrap_or_default().into()
}

pub(super) struct Substreams {
    pub(super) table: Table<Substream>,
    held: Held,
    /// Those with bytes unacknowledged, and what their handles last saw.
    senders: HashMap<StreamId, Progress>,
    /// What the oldest open has yet to write of its preface.
    unwritten: &'static [u8],
    /// The peer's streams whose prefaces are incomplete, with what has come of each.
    unannounced: HashMap<StreamId, Vec<u8>>,
}

impl Substreams {
    pub(super) fn new(limits: &Limits, began: Instant) -> Self {
        Self {
            table: Table::new(limits, began),
            held: Held::default(),
            senders: HashMap::new(),
            unwritten: &[],
            unannounced: HashMap::new(),
        }
    }

    pub(super) fn get(&mut self, id: StreamId) -> &mut Substream {
        let stream = self.table.get_mut(id.into());
        stream.expect("a substream outlives its wire")
    }

    /// Has its handle woken when acknowledgements change what it can do.
    pub(super) fn track_sender(&mut self, id: StreamId) {
        let progress = self.get(id).progress();
        self.senders.insert(id, progress);
    }

    /// Opens as many as the peer allows. An open is finished once QUIC has taken its preface.
    pub(super) fn open(&mut self, quic: &mut Connection) {
        while let Some(id) = self.next_open(quic) {
            match quic.send_stream(id).write(self.unwritten) {
                Ok(written) if written < self.unwritten.len() => {
                    self.unwritten = &self.unwritten[written..];
                }
                Err(WriteError::Blocked) => return,
                // If the peer has stopped it already, the substream will show that.
                _ => self.table.finish_open(),
            }
        }
    }

    /// The stream of the open in progress, or else a new stream for the next open.
    fn next_open(&mut self, quic: &mut Connection) -> Option<StreamId> {
        if self.table.oldest_open().is_none() && self.table.unstarted_opens() > 0 {
            let id = quic.streams().open(Dir::Bi)?;
            self.table.insert(id.into(), Substream::new(id, &self.held));
            self.table.start_open(id.into());
            self.unwritten = PREFACE_BYTES;
        }
        self.table.oldest_open().map(stream_id)
    }

    pub(super) fn admit(&mut self, id: StreamId, quic: &mut Connection) {
        let accept = || (id.into(), Substream::new(id, &self.held));
        if self.table.admit(accept) {
            self.read_preface(id, Vec::new(), quic);
        } else {
            cancel(id, quic);
        }
    }

    /// Reads a byte at a time, since what follows the preface is the caller's and must stay in QUIC.
    fn read_preface(&mut self, id: StreamId, mut seen: Vec<u8>, quic: &mut Connection) {
        let is_of_this_session = loop {
            let mut bytes = &seen[..];
            if let Some(kind) = bytes.get_varint()
                && let Some(session) = bytes.get_varint()
            {
                break [kind.into_inner(), session.into_inner()] == PREFACE;
            }
            let mut stream = quic.recv_stream(id);
            let Ok(mut chunks) = stream.read(true) else {
                break false;
            };
            match chunks.next(1) {
                Ok(Some(byte)) => seen.extend_from_slice(&byte.bytes),
                Err(ReadError::Blocked) => {
                    self.unannounced.insert(id, seen);
                    return;
                }
                _ => break false,
            }
        };
        if is_of_this_session {
            self.table.announce(id.into());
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
        let Some(stream) = self.table.get_mut(id.into()) else {
            // The substream was dropped after its FIN. QUIC would keep a stopped stream for good,
            // unless it is reset.
            if let StreamEvent::Stopped { .. } = event {
                cancel(id, quic);
            }
            return;
        };
        match event {
            StreamEvent::Readable { .. } => stream.on_readable(quic),
            StreamEvent::Writable { .. } => stream.on_writable(),
            StreamEvent::Finished { .. } => stream.on_acknowledged(),
            StreamEvent::Stopped { .. } => stream.on_stopped(quic),
            _ => return,
        }
        self.table.mark_changed(handle(id));
    }

    /// quinn-proto has no event for acknowledged bytes, so each sender is looked at after each turn.
    pub(super) fn note_acknowledgements(&mut self) {
        self.senders.retain(|&id, seen| {
            let Some(stream) = self.table.get(id.into()) else {
                return false;
            };
            let (progress, is_sending) = (stream.progress(), stream.awaits_acknowledgement());
            if mem::replace(seen, progress) != progress {
                self.table.mark_changed(handle(id));
            }
            is_sending
        });
    }

    pub(super) fn release(&mut self, id: StreamId, quic: &mut Connection) {
        if let Some(stream) = self.table.remove(id.into()) {
            stream.release(quic);
        }
    }

    /// The connection's handle is gone, so nobody can take another substream.
    pub(super) fn release_untaken(&mut self, quic: &mut Connection) {
        self.unannounced.clear();
        for number in self.table.abandon_untaken() {
            self.release(stream_id(number), quic);
        }
    }
}
