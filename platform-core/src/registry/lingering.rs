//! The bounds on a platform's dropped streams (rule 14).

use super::{Member, Registry, Ticket};

/// Each lingering stream holds a socket or a substream.
const MAX_STREAMS: usize = 1024;
/// The stream that passes this is still taken, so that one message of any size is delivered.
const MAX_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Totals {
    streams: usize,
    /// What they had yet to send when they were dropped.
    bytes: usize,
}

/// One dropped stream's part of the [`Totals`], for as long as its task lives.
pub(crate) struct Lingering {
    registry: Registry,
    unsent: usize,
    _member: Member,
}

impl Ticket {
    /// Enters the task of a dropped stream that holds `unsent` bytes, if the bounds allow.
    pub(crate) fn linger(&self, unsent: usize) -> Option<Lingering> {
        let has_room = self.registry.0.with(|state| {
            let totals = &mut state.lingering;
            let has_room = totals.streams < MAX_STREAMS && totals.bytes < MAX_BYTES;
            if has_room {
                totals.streams += 1;
                totals.bytes += unsent;
            }
            has_room
        });
        has_room.then(|| Lingering {
            registry: self.registry.clone(),
            unsent,
            _member: self.begin_lingering(),
        })
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        self.registry.0.with(|state| {
            // Saturating, for the target on which a registry remembers nothing.
            let totals = &mut state.lingering;
            totals.streams = totals.streams.saturating_sub(1);
            totals.bytes = totals.bytes.saturating_sub(self.unsent);
        });
    }
}
