//! How much SCTP holds, and when a channel's bytes count as flushed (rule 6).
//!
//! sctp-proto 0.11.0 takes any amount, and does not tell bytes that wait from bytes in flight. So both
//! are counted from the DATA and SACK chunks that pass.
//!
//! Bytes have left once they are in a datagram. If that is lost it takes a poll to repeat it, so a
//! channel's last byte also waits for the acknowledgement of all but one packet. To wait for that
//! one too would be slow, since SCTP delays the answer to a lone packet by 200 ms.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use super::packet::is_after;

/// What may wait for its first datagram. It is little, so that channels take turns.
const UNSENT: usize = 128 * 1024;
/// The window grows with the round trip, at this many bytes a millisecond. A larger one would only
/// fill queues and be dropped from them.
const WINDOW_PER_MILLISECOND: usize = 8 * 1024;
const MAX_WINDOW: usize = 1024 * 1024;
/// A frame with only a flag always has room: a channel sends at most one of each.
const FLAG_FRAME: usize = 3;
const ONE_PACKET: usize = 1200;

/// One stream's part of the bytes in flight.
#[derive(Default)]
struct Share {
    in_flight: usize,
    /// Bytes that have left, and are not yet reported as drained.
    unreported: usize,
}

#[derive(Default)]
pub(crate) struct Outflow {
    unsent: usize,
    in_flight: usize,
    /// The highest that has been sent, which tells a new chunk from a retransmission.
    last_tsn: Option<u32>,
    /// The TSN, stream and length of each chunk that is not acknowledged.
    chunks: VecDeque<(u32, u16, u16)>,
    shares: HashMap<u16, Share>,
    /// The streams that may have something to report.
    changed: Vec<u16>,
}

impl Outflow {
    pub(crate) fn has_room(&self, message: usize, round_trip: Duration) -> bool {
        let growth = WINDOW_PER_MILLISECOND * round_trip.as_millis().min(1000) as usize;
        let (window, unsent) = (MAX_WINDOW.min(UNSENT + growth), self.unsent + message);
        message <= FLAG_FRAME || (unsent <= UNSENT && unsent + self.in_flight <= window)
    }

    pub(crate) fn written(&mut self, bytes: usize) {
        self.unsent += bytes;
    }

    /// A chunk is in a datagram, perhaps not for the first time.
    pub(crate) fn sent(&mut self, tsn: u32, stream: u16, length: usize) {
        if self.last_tsn.is_some_and(|last| !is_after(tsn, last)) || length == 0 {
            return;
        }
        self.last_tsn = Some(tsn);
        self.unsent = self.unsent.saturating_sub(length);
        self.in_flight += length;
        self.chunks.push_back((tsn, stream, length as u16));
        let share = self.shares.entry(stream).or_default();
        share.in_flight += length;
        share.unreported += length;
        self.changed.push(stream);
    }

    pub(crate) fn acknowledged(&mut self, up_to: u32) {
        while let Some((_, stream, length)) =
            self.chunks.pop_front_if(|(tsn, ..)| !is_after(*tsn, up_to))
        {
            self.in_flight -= usize::from(length);
            self.shares.entry(stream).or_default().in_flight -= usize::from(length);
            self.changed.push(stream);
        }
    }

    /// The bytes of a stream that have left and are not acknowledged.
    pub(crate) fn in_flight(&self, stream: u16) -> usize {
        self.shares.get(&stream).map_or(0, |share| share.in_flight)
    }

    /// Tells `drained` how many more of each stream's bytes are flushed. It also tells it, if only of
    /// none, when a stream's last byte is acknowledged.
    pub(crate) fn report(&mut self, mut drained: impl FnMut(u16, usize)) {
        for stream in self.changed.drain(..) {
            let Some(share) = self.shares.get_mut(&stream) else {
                continue;
            };
            // One byte is held back, so that a flush waits while more than a packet is in flight.
            let held = usize::from(share.in_flight > ONE_PACKET);
            if share.unreported > held || share.in_flight == 0 {
                drained(stream, share.unreported - held);
                share.unreported = held;
            }
            if share.in_flight == 0 {
                self.shares.remove(&stream);
            }
        }
    }
}
