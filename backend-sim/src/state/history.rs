//! A whole run in bounded memory, to find where two runs of one seed part.

use super::{event::Event, time::Nanos};

/// At this many entries, every second one is dropped.
const MOST_ENTRIES: usize = 1 << 16;

pub(crate) struct Entry {
    pub(crate) at: Nanos,
    /// Of all that has happened up to it.
    pub(crate) hash: u64,
    pub(crate) event: Event,
}

/// Every event of a short run, and evenly spaced ones of a long run.
#[derive(Default)]
pub(crate) struct History {
    entries: Vec<Entry>,
    events: u64,
    /// One event in two to this power is kept.
    thinnings: u32,
}

impl History {
    #[inline(always)]
    pub(crate) fn add(&mut self, at: Nanos, hash: u64, event: &Event) {
        if self.events.trailing_zeros() >= self.thinnings {
            let event = event.clone();
            self.entries.push(Entry { at, hash, event });
            if self.entries.len() == MOST_ENTRIES {
                self.thin();
            }
        }
        self.events += 1;
    }

    fn thin(&mut self) {
        let all = std::mem::take(&mut self.entries);
        self.entries = all.into_iter().step_by(2).collect();
        self.thinnings += 1;
    }

    /// Brings two histories to one spacing, and says how many of their entries agree.
    pub(crate) fn agreeing(&mut self, other: &mut Self) -> usize {
        while self.thinnings < other.thinnings {
            self.thin();
        }
        while other.thinnings < self.thinnings {
            other.thin();
        }
        let pairs = self.entries.iter().zip(&other.entries);
        pairs.take_while(|(a, b)| a.hash == b.hash).count()
    }

    pub(crate) fn get(&self, place: usize) -> Option<&Entry> {
        self.entries.get(place)
    }

    /// How many events lie between two entries.
    pub(crate) fn skipped(&self) -> u64 {
        (1 << self.thinnings) - 1
    }
}
