//! Gives sctp-proto the peer's requests to reset streams in the order of their serial numbers.
//!
//! RFC 6525 lets a sender have one request open, and sctp-proto 0.11.0 refuses any but the next. pion,
//! which go-libp2p runs on, sends each as its streams close, and forgets one that is refused. So after
//! one lost request it could never close a channel again. The later ones wait here, unanswered, and
//! each also waits for [the data before it](super::reset_order).

use std::collections::BTreeMap;

use super::packet::is_after;

/// Several thousand requests. One that finds no room is as good as lost, so the peer repeats it.
const MOST_HELD: usize = 128 * 1024;

#[derive(Default)]
pub(crate) struct ResetSequence {
    /// The serial number that sctp-proto will take next.
    next: Option<u32>,
    /// By serial number: a packet with that request alone, and the last TSN before it.
    held: BTreeMap<u32, (Vec<u8>, u32)>,
    held_bytes: usize,
}

impl ResetSequence {
    /// Serial numbers begin at the first TSN. Only the first INIT-ACK counts.
    pub(crate) fn begins_at(&mut self, tsn: u32) {
        self.next.get_or_insert(tsn);
    }

    /// Gives the packet back if it repeats a request that has passed, whose answer was lost.
    pub(crate) fn hold(&mut self, packet: Vec<u8>, serial: u32, last_tsn: u32) -> Option<Vec<u8>> {
        let next = self.next?;
        if is_after(next, serial) {
            return Some(packet);
        }
        let has_room = serial == next || self.held_bytes < MOST_HELD;
        if has_room && !self.held.contains_key(&serial) {
            self.held_bytes += packet.len();
            self.held.insert(serial, (packet, last_tsn));
        }
        None
    }

    /// The next request, if it is here and may pass now that all up to `arrived` has.
    pub(crate) fn release(&mut self, arrived: Option<u32>) -> Option<Vec<u8>> {
        let next = self.next?;
        if is_after(self.held.get(&next)?.1, arrived?) {
            return None;
        }
        let (packet, _) = self.held.remove(&next)?;
        self.held_bytes -= packet.len();
        self.next = Some(next.wrapping_add(1));
        Some(packet)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_only_so_much_and_the_next_request_always_fits() {
        const LENGTH: usize = 32;
        let first = u32::MAX - 5;
        let mut sequence = ResetSequence::default();
        sequence.begins_at(first);
        for ahead in (1..100_000).chain([0]) {
            assert_eq!(
                sequence.hold(vec![0; LENGTH], first.wrapping_add(ahead), 0),
                None
            );
        }
        let released = std::iter::from_fn(|| sequence.release(Some(0))).count();
        assert_eq!(released, MOST_HELD / LENGTH + 1);
        assert_eq!(sequence.hold(vec![1], first, 0), Some(vec![1]));
    }
}
