//! What the two directions' sequence numbers allow to pass, where sctp-proto does not look.

use std::collections::HashSet;

use super::packet::is_after;

/// How many chunks may come after a missing one. sctp-proto keeps each, with no bound of its own.
const MOST_AHEAD: u32 = 4096;

/// The peer's chunks.
#[derive(Default)]
pub(super) struct Inflow {
    /// What sctp-proto has taken. It may say so 200 ms late.
    acknowledged: Option<u32>,
    /// The last that has come with none missing before it.
    pub(super) arrived: Option<u32>,
    ahead: HashSet<u32>,
}

impl Inflow {
    /// Only the first INIT-ACK counts.
    pub(super) fn begins_at(&mut self, tsn: u32) {
        self.acknowledged.get_or_insert(tsn.wrapping_sub(1));
        self.arrived.get_or_insert(tsn.wrapping_sub(1));
    }

    pub(super) fn acknowledged(&mut self, tsn: u32) {
        self.acknowledged = Some(tsn);
    }

    /// Says whether the chunk may pass. One that may not is as good as lost, so the peer repeats it.
    pub(super) fn admit(&mut self, tsn: u32) -> bool {
        let (Some(acknowledged), Some(arrived)) = (self.acknowledged, &mut self.arrived) else {
            return false;
        };
        if is_after(tsn, acknowledged.wrapping_add(MOST_AHEAD)) {
            return false;
        }
        if tsn == arrived.wrapping_add(1) {
            *arrived = tsn;
            while self.ahead.remove(&arrived.wrapping_add(1)) {
                *arrived = arrived.wrapping_add(1);
            }
        } else if is_after(tsn, *arrived) && self.ahead.len() < MOST_AHEAD as usize {
            self.ahead.insert(tsn);
        }
        true
    }
}

/// Holds a request to reset streams until all the data that was sent before it has arrived.
///
/// A request that overtakes a lost chunk is answered with "in progress", and that goes wrong both
/// ways with usrsctp, which js-libp2p runs on. When it so answers, it acknowledges what follows on any
/// stream and may never deliver it. When it is so answered, it goes on to its next request, after
/// which sctp-proto refuses all of them.
#[derive(Default)]
pub(super) struct ResetGate {
    /// A packet, and the last TSN before it. A sender has one request open at a time.
    held: Option<(Vec<u8>, u32)>,
}

impl ResetGate {
    pub(super) fn hold(&mut self, packet: Vec<u8>, last_tsn: u32) {
        self.held = Some((packet, last_tsn));
    }

    /// The packet, if it may pass now that all up to `arrived` has.
    pub(super) fn release(&mut self, arrived: Option<u32>) -> Option<Vec<u8>> {
        let may_pass = |held: &mut (_, u32)| arrived.is_some_and(|tsn| !is_after(held.1, tsn));
        Some(self.held.take_if(may_pass)?.0)
    }
}
