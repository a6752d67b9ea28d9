//! The record of a run: a hash of all that happened, and the last events in words.

use std::{
    collections::{BTreeMap, VecDeque},
    fmt,
    sync::Arc,
    time::Duration,
};

use super::{
    event::{Event, NameId},
    history::History,
    host::Host,
    random::{GOLDEN, mix},
    time::Nanos,
};

const EVENTS_KEPT: usize = 40;

/// What happened in a run. It prints the last events.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    seed: u64,
    hash: u64,
    elapsed: Duration,
    last_events: Vec<String>,
}

impl Trace {
    /// The run's seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// A hash of every poll, packet, payload, fault and note, with its time.
    ///
    /// It is the same on every machine and in every profile, for one version of this crate.
    pub fn hash(&self) -> u64 {
        self.hash
    }

    /// The simulated time that the run took.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the last events:")?;
        (self.last_events.iter()).try_for_each(|event| write!(f, "\n  {event}"))
    }
}

/// What a run does with its events, beside keeping the last.
#[derive(Clone, Copy, Default)]
pub(crate) struct Keeping {
    pub(crate) prints: bool,
    pub(crate) has_history: bool,
}

pub(crate) struct Recorder {
    seed: u64,
    hash: u64,
    last: VecDeque<(Nanos, Event)>,
    prints: bool,
    is_finished: bool,
    pub(crate) history: Option<History>,
    /// Each name that a task has had, once, so that an event needs no copy of it.
    names: Vec<Arc<str>>,
    name_ids: BTreeMap<Arc<str>, NameId>,
    /// The name of the task that is being polled.
    pub(crate) polled: Option<NameId>,
}

impl Recorder {
    pub(crate) fn new(seed: u64, keeping: Keeping) -> Self {
        Self {
            seed,
            hash: GOLDEN,
            last: VecDeque::new(),
            prints: keeping.prints,
            is_finished: false,
            history: keeping.has_history.then(History::default),
            names: Vec::new(),
            name_ids: BTreeMap::new(),
            polled: None,
        }
    }

    pub(crate) fn name_id(&mut self, name: &Arc<str>) -> NameId {
        *self.name_ids.entry(name.clone()).or_insert_with(|| {
            self.names.push(name.clone());
            self.names.len() as NameId - 1
        })
    }

    pub(crate) fn name(&self, id: NameId) -> &str {
        &self.names[id as usize]
    }

    pub(crate) fn hash_word(&mut self, word: u64) {
        // One multiplication, since each word waits for the last. `finish` mixes the result well.
        self.hash = (self.hash.rotate_left(29) ^ word).wrapping_mul(GOLDEN);
    }

    pub(crate) fn hash_bytes(&mut self, bytes: &[u8]) {
        let (words, tail) = bytes.as_chunks();
        for word in words {
            self.hash_word(u64::from_le_bytes(*word));
        }
        self.hash_word(tail.iter().fold(1, |sum, &b| sum << 8 | u64::from(b)));
    }

    #[inline(always)]
    pub(crate) fn record(&mut self, now: Nanos, event: Event, hosts: &[Host]) {
        if self.is_finished {
            return;
        }
        self.hash_word(now);
        match &event {
            Event::Text(text) => self.hash_bytes(text.as_bytes()),
            // Its bytes are hashed when they arrive.
            Event::Write { data, .. } => self.hash_word(data.length as u64),
            Event::Arrival {
                connection,
                to,
                what,
                number,
                ..
            } => {
                self.hash_word(connection << 32 ^ *to as u64);
                self.hash_word(number.unwrap_or(0) as u64);
                self.hash_word(what.bytes().take(2).map(u64::from).sum());
            }
        }
        if self.prints {
            eprintln!("{}", self.describe(now, &event, hosts));
        }
        if let Some(history) = &mut self.history {
            history.add(now, self.hash, &event);
        }
        if self.last.len() == EVENTS_KEPT {
            self.last.pop_front();
        }
        self.last.push_back((now, event));
    }

    pub(crate) fn describe(&self, at: Nanos, event: &Event, hosts: &[Host]) -> String {
        event.describe(at, hosts, &self.names)
    }

    /// Gives the trace, and records no more.
    pub(crate) fn finish(&mut self, now: Nanos, hosts: &[Host]) -> Trace {
        self.is_finished = true;
        let last = self.last.iter();
        Trace {
            seed: self.seed,
            hash: mix(self.hash),
            elapsed: Duration::from_nanos(now),
            last_events: last.map(|(at, e)| self.describe(*at, e, hosts)).collect(),
        }
    }
}
