//! What the two directions' sequence numbers allow to pass, where sctp-proto does not look.

use super::packet::is_after;

/// How many chunks may come after a missing one. sctp-proto keeps each, with no bound of its own.
const MOST_AHEAD: u32 = 4096;

/// The peer's chunks that we have acknowledged.
#[derive(Default)]
pub(super) struct Inflow {
    acknowledged: Option<u32>,
}

impl Inflow {
    /// Only the first INIT-ACK counts, and it comes before any acknowledgement.
    pub(super) fn begins_at(&mut self, tsn: u32) {
        self.acknowledged.get_or_insert(tsn.wrapping_sub(1));
    }

    pub(super) fn acknowledged(&mut self, tsn: u32) {
        self.acknowledged = Some(tsn);
    }

    /// A chunk that is refused is as good as lost, so an honest peer repeats it.
    pub(super) fn admits(&self, tsn: u32) -> bool {
        let is_near = |last: u32| !is_after(tsn, last.wrapping_add(MOST_AHEAD));
        self.acknowledged.is_some_and(is_near)
    }
}

/// Holds a request to reset streams until the peer has all the data that was sent before it.
///
/// A request that overtakes a lost chunk is deferred. usrsctp, which js-libp2p runs on, then
/// acknowledges what follows on any stream, and may never deliver it.
#[derive(Default)]
pub(super) struct ResetGate {
    has_sent_data: bool,
    acknowledged: Option<u32>,
    /// A packet, and the last TSN before it. SCTP has one request open at a time.
    held: Option<(Vec<u8>, u32)>,
}

impl ResetGate {
    pub(super) fn sent_data(&mut self) {
        self.has_sent_data = true;
    }

    pub(super) fn acknowledged(&mut self, tsn: u32) {
        if self.acknowledged.is_none_or(|last| is_after(tsn, last)) {
            self.acknowledged = Some(tsn);
        }
    }

    pub(super) fn hold(&mut self, packet: &[u8], last_tsn: u32) {
        self.held = Some((packet.into(), last_tsn));
    }

    /// The packet, once it may leave.
    pub(super) fn release(&mut self) -> Option<Vec<u8>> {
        let has_arrived = |tsn| self.acknowledged.is_some_and(|last| !is_after(tsn, last));
        let may_leave = !self.has_sent_data || has_arrived(self.held.as_ref()?.1);
        Some(self.held.take_if(|_| may_leave)?.0)
    }
}
