//! Bounds the chunks that arrive after a missing one.
//!
//! sctp-proto 0.11.0 keeps each of them, with no bound of its own, so a peer that withholds one chunk
//! could fill our memory.

use std::collections::HashSet;

use super::packet::is_after;

/// How many chunks may come after a missing one.
const MOST_AHEAD: u32 = 4096;

/// The peer's chunks.
#[derive(Default)]
pub(crate) struct Inflow {
    /// What sctp-proto has taken. It may say so 200 ms late.
    acknowledged: Option<u32>,
    /// The last that has come with none missing before it.
    pub(crate) arrived: Option<u32>,
    ahead: HashSet<u32>,
}

impl Inflow {
    /// Only the first INIT-ACK counts.
    pub(crate) fn begins_at(&mut self, tsn: u32) {
        self.acknowledged.get_or_insert(tsn.wrapping_sub(1));
        self.arrived.get_or_insert(tsn.wrapping_sub(1));
    }

    pub(crate) fn acknowledged(&mut self, tsn: u32) {
        self.acknowledged = Some(tsn);
    }

    /// Says whether the chunk may pass. One that may not is as good as lost, so the peer repeats it.
    pub(crate) fn admit(&mut self, tsn: u32) -> bool {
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
