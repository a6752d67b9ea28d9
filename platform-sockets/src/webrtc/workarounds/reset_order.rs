//! Holds a request to reset streams until all the data that was sent before it has arrived.
//!
//! A request that overtakes a lost chunk is answered with "in progress" (RFC 6525, 5.2.2), and that
//! goes wrong both ways with usrsctp, which js-libp2p runs on. When usrsctp gives that answer, it
//! acknowledges what follows on any stream and may never deliver it. When usrsctp gets that answer,
//! it goes on to its next request, and sctp-proto 0.11.0 refuses that one and all that follow.

use super::packet::is_after;

/// Holds back our requests. The peer's wait in [`reset_sequence`](super::reset_sequence).
#[derive(Default)]
pub(crate) struct ResetGate {
    /// A packet, and the last TSN before it. sctp-proto has one request open at a time.
    held: Option<(Vec<u8>, u32)>,
}

impl ResetGate {
    pub(crate) fn hold(&mut self, packet: Vec<u8>, last_tsn: u32) {
        self.held = Some((packet, last_tsn));
    }

    /// The packet, if it may pass now that all up to `arrived` has.
    pub(crate) fn release(&mut self, arrived: Option<u32>) -> Option<Vec<u8>> {
        let may_pass = |held: &mut (_, u32)| arrived.is_some_and(|tsn| !is_after(held.1, tsn));
        Some(self.held.take_if(may_pass)?.0)
    }
}
