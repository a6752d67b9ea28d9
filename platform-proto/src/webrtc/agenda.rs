//! The channels that need attention, so that work follows them and not all that are open.

use alloc::collections::{BTreeMap, BTreeSet};
use core::mem;

use platform_core::Instant;

use super::ChannelId;
#[derive(Default)]
pub(super) struct Agenda {
    changed: BTreeSet<ChannelId>,
    deadlines: BTreeMap<ChannelId, Instant>,
    /// The same, in order of time.
    queue: BTreeSet<(Instant, ChannelId)>,
}

impl Agenda {
    pub(super) fn note(&mut self, id: ChannelId) {
        self.changed.insert(id);
    }

    pub(super) fn schedule(&mut self, id: ChannelId, deadline: Option<Instant>) {
        if let Some(old) = self.deadlines.remove(&id) {
            self.queue.remove(&(old, id));
        }
        if let Some(new) = deadline {
            self.deadlines.insert(id, new);
            self.queue.insert((new, id));
        }
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        Some(self.queue.first()?.0)
    }

    /// Takes the channels that have changed, and those whose deadline has come.
    pub(super) fn take_due(&mut self, now: Instant) -> BTreeSet<ChannelId> {
        while let Some(&(deadline, id)) = self.queue.first()
            && deadline <= now
        {
            self.schedule(id, None);
            self.note(id);
        }
        mem::take(&mut self.changed)
    }
}
