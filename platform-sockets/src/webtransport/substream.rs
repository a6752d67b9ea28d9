//! One QUIC stream as a substream: its two ends, and the bytes that the peer has yet to acknowledge.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    task::Poll,
};

use bytes::{Buf, Bytes};
use platform_core::{
    Reset, ResetKind,
    wire::{Inbox, Received, SendFailure},
};
use platform_proto::substreams::{self, Entry};
use quinn_proto::{Connection, ReadError, StreamId, VarInt, WriteError};

/// WebTransport's error code 0, as HTTP/3 carries it.
const CANCELLED: u64 = 0x52e4_a40f_a8db;
/// The unacknowledged bytes that all substreams share.
const WINDOW: usize = 8 << 20;
/// What each may have even so, which keeps one from starving the others.
const SHARE: usize = 64 * 1024;
/// A write costs QUIC this much memory, however small it is.
const LEAST_COST: usize = 256;
/// QUIC's congestion window never falls below this, so with no more outstanding all of it has left.
const TWO_PACKETS: usize = 2200;

/// A count of the bytes that QUIC holds.
pub(super) type Held = Arc<AtomicUsize>;

/// Bytes that count as held until they are dropped.
///
/// quinn-proto 0.11.19 tells of no acknowledgement, but it keeps the `Bytes` that it is given, with no
/// copy, and drops each once it is acknowledged. Its API does not promise that, so the manifest pins
/// the version.
struct Counted {
    bytes: Vec<u8>,
    counts: [Held; 2],
}

impl Counted {
    fn bytes(bytes: &[u8], counts: [Held; 2]) -> Bytes {
        for count in &counts {
            count.fetch_add(bytes.len().max(LEAST_COST), Relaxed);
        }
        let bytes = bytes.into();
        Bytes::from_owner(Self { bytes, counts })
    }
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        for count in &self.counts {
            count.fetch_sub(self.bytes.len().max(LEAST_COST), Relaxed);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sending {
    Open,
    /// The peer's window is full.
    Blocked,
    /// The peer takes no more.
    Stopped,
    /// FIN has yet to be acknowledged.
    Ending,
    Ended,
}

/// What a sender waits on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Progress {
    pub(super) has_room: bool,
    pub(super) is_flushed: bool,
}

pub(super) struct Substream {
    id: StreamId,
    sending: Sending,
    has_sent_data: bool,
    /// The peer's FIN has been read. QUIC does not tell of one that is still behind unread bytes.
    has_received_end: bool,
    /// The unread bytes that were taken out of QUIC when the connection ended.
    rest: VecDeque<Bytes>,
    pub(super) reset: Option<Reset>,
    /// The unacknowledged bytes of this substream, and of the whole connection.
    own: Held,
    all: Held,
    /// What was unacknowledged when the peer stopped us, which will never be flushed.
    has_lost_bytes: bool,
}

/// Resets both directions. QUIC sends each frame only if that direction has not ended.
pub(super) fn cancel(id: StreamId, quic: &mut Connection) {
    let _ = quic.send_stream(id).reset(code());
    let _ = quic.recv_stream(id).stop(code());
}

fn code() -> VarInt {
    VarInt::from_u64(CANCELLED).unwrap_or_default()
}

fn peers_reset() -> Reset {
    Reset::new(ResetKind::Peer, "it sent RESET_STREAM")
}

impl Entry for Substream {
    fn is_finished(&self) -> bool {
        self.has_received_end && self.has_ended_sending()
    }
}

impl Substream {
    pub(super) fn new(id: StreamId, all: &Held) -> Self {
        Self {
            id,
            sending: Sending::Open,
            has_sent_data: false,
            has_received_end: false,
            rest: VecDeque::new(),
            reset: None,
            own: Held::default(),
            all: all.clone(),
            has_lost_bytes: false,
        }
    }

    pub(super) fn progress(&self) -> Progress {
        let (own, all) = (self.own.load(Relaxed), self.all.load(Relaxed));
        Progress {
            has_room: own < SHARE || all < WINDOW,
            is_flushed: (own == 0 || all <= TWO_PACKETS) && !self.has_lost_bytes,
        }
    }

    pub(super) fn awaits_acknowledgement(&self) -> bool {
        self.own.load(Relaxed) > 0
    }

    fn has_ended_sending(&self) -> bool {
        matches!(self.sending, Sending::Ended | Sending::Stopped)
    }

    /// FIN counts as one byte, as it does in TCP.
    pub(super) fn unacknowledged(&self) -> Option<usize> {
        if self.has_ended_sending() {
            return Some(0);
        }
        let bytes = self.own.load(Relaxed) + usize::from(self.sending == Sending::Ending);
        substreams::unacknowledged(bytes, self.has_sent_data)
    }

    /// The connection is ending, which spares this substream if both its ends have arrived. QUIC shows
    /// the peer's only after the last byte, so those that are unread are taken out of it.
    pub(super) fn find_end(&mut self, quic: &mut Connection) {
        if !self.has_ended_sending() || self.has_received_end {
            return;
        }
        let mut stream = quic.recv_stream(self.id);
        let Ok(mut chunks) = stream.read(true) else {
            return;
        };
        self.has_received_end = loop {
            match chunks.next(usize::MAX) {
                Ok(Some(chunk)) => self.rest.push_back(chunk.bytes),
                end => break end.is_ok(),
            }
        };
    }

    /// Gives the next of the bytes that [`find_end`](Self::find_end) took.
    fn receive_rest(&mut self, inbox: &mut Inbox<'_>) {
        while inbox.room() > 0
            && let Some(chunk) = self.rest.front_mut()
        {
            chunk.advance(inbox.copy_from(chunk));
            self.rest.pop_front_if(|chunk| chunk.is_empty());
        }
    }

    pub(super) fn on_readable(&mut self, quic: &mut Connection) {
        if let Ok(Some(_)) = quic.recv_stream(self.id).received_reset() {
            self.reset.get_or_insert_with(peers_reset);
        }
    }

    pub(super) fn on_writable(&mut self) {
        if self.sending == Sending::Blocked {
            self.sending = Sending::Open;
        }
    }

    pub(super) fn on_acknowledged(&mut self) {
        self.sending = Sending::Ended;
    }

    /// RFC 9000 has STOP_SENDING answered with RESET_STREAM.
    pub(super) fn on_stopped(&mut self, quic: &mut Connection) {
        self.has_lost_bytes = !self.progress().is_flushed;
        let _ = quic.send_stream(self.id).reset(code());
        self.sending = match self.sending {
            Sending::Ending | Sending::Ended => Sending::Ended,
            _ => Sending::Stopped,
        };
    }

    /// Also says whether the peer is now owed more window. What came before the connection was lost
    /// can still be read (rule 13).
    pub(super) fn receive(
        &mut self,
        inbox: &mut Inbox<'_>,
        quic: &mut Connection,
    ) -> (Poll<Result<Received, Reset>>, bool) {
        if !self.rest.is_empty() {
            self.receive_rest(inbox);
            return (Poll::Ready(Ok(Received::Progress)), false);
        }
        if self.has_received_end {
            return (Poll::Ready(Ok(Received::End)), false);
        }
        let mut stream = quic.recv_stream(self.id);
        let Ok(mut chunks) = stream.read(true) else {
            return (
                Poll::Ready(Err(self.reset.clone().unwrap_or_else(peers_reset))),
                false,
            );
        };
        let mut outcome =
            (self.reset.clone()).map_or(Poll::Pending, |reset| Poll::Ready(Err(reset)));
        while inbox.room() > 0 {
            match chunks.next(inbox.room()) {
                Ok(Some(chunk)) => {
                    inbox.copy_from(&chunk.bytes);
                    outcome = Poll::Ready(Ok(Received::Progress));
                    continue;
                }
                Ok(None) => {
                    self.has_received_end = true;
                    outcome = Poll::Ready(Ok(Received::End));
                }
                Err(ReadError::Reset(_)) => {
                    outcome = Poll::Ready(Err(self.reset.get_or_insert_with(peers_reset).clone()));
                }
                Err(ReadError::Blocked) => {}
            }
            break;
        }
        (outcome, chunks.finalize().should_transmit())
    }

    pub(super) fn check_send(&self) -> Result<(), SendFailure> {
        match (&self.reset, self.sending) {
            (Some(reset), _) => Err(reset.clone().into()),
            (None, Sending::Stopped) => Err(SendFailure::Stopped),
            (None, _) => Ok(()),
        }
    }

    pub(super) fn send(
        &mut self,
        data: &[u8],
        quic: &mut Connection,
    ) -> Poll<Result<usize, SendFailure>> {
        self.check_send()?;
        if self.sending != Sending::Open || !self.progress().has_room {
            return Poll::Pending;
        }
        self.has_sent_data = true;
        let counts = [self.own.clone(), self.all.clone()];
        let chunk = Counted::bytes(&data[..data.len().min(SHARE)], counts);
        match quic.send_stream(self.id).write_chunks(&mut [chunk]) {
            Ok(written) => Poll::Ready(Ok(written.bytes)),
            Err(WriteError::Blocked) => {
                self.sending = Sending::Blocked;
                Poll::Pending
            }
            Err(WriteError::Stopped(_) | WriteError::ClosedStream) => {
                Poll::Ready(Err(SendFailure::Stopped))
            }
        }
    }

    pub(super) fn end_send(&mut self, quic: &mut Connection) -> Result<(), SendFailure> {
        self.check_send()?;
        (quic.send_stream(self.id).finish()).map_err(|_| SendFailure::Stopped)?;
        self.sending = Sending::Ending;
        Ok(())
    }

    /// Both ends have been given, and ours may have yet to arrive.
    pub(super) fn poll_finish(&self) -> Poll<Result<(), Reset>> {
        match (self.sending, &self.reset) {
            (Sending::Ended | Sending::Stopped, _) => Poll::Ready(Ok(())),
            (_, Some(reset)) => Poll::Ready(Err(reset.clone())),
            (_, None) => Poll::Pending,
        }
    }

    /// Nobody will use it again. A FIN is left to arrive (rule 14).
    pub(super) fn release(self, quic: &mut Connection) {
        match self.sending {
            Sending::Ending => drop(quic.recv_stream(self.id).stop(code())),
            _ => cancel(self.id, quic),
        }
    }
}
