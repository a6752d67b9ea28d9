//! The record of a run: a hash of all that happened, and the last events in words.

use std::{collections::VecDeque, fmt, time::Duration};

use super::{
    host::{Host, HostId},
    random::{GOLDEN, mix},
    time::Nanos,
};

const EVENTS_KEPT: usize = 30;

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

/// A packet is put into words only if it is shown.
pub(crate) enum Event {
    Text(String),
    Arrival {
        connection: u64,
        from: HostId,
        to: HostId,
        /// Its first two letters tell it from the others.
        what: &'static str,
        /// The size of the data, or the port that is dialled.
        number: Option<usize>,
    },
}

pub(crate) struct Recorder {
    seed: u64,
    hash: u64,
    last: VecDeque<(Nanos, Event)>,
    prints: bool,
}

impl Recorder {
    pub(crate) fn new(seed: u64, prints: bool) -> Self {
        Self {
            seed,
            hash: GOLDEN,
            last: VecDeque::new(),
            prints,
        }
    }

    pub(crate) fn hash_word(&mut self, word: u64) {
        // One multiplication, since each word waits for the last. `trace` mixes the result well.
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
        self.hash_word(now);
        match &event {
            Event::Text(text) => self.hash_bytes(text.as_bytes()),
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
            eprintln!("{}", describe(now, &event, hosts));
        }
        if self.last.len() == EVENTS_KEPT {
            self.last.pop_front();
        }
        self.last.push_back((now, event));
    }

    pub(crate) fn trace(&self, now: Nanos, hosts: &[Host]) -> Trace {
        let last = self.last.iter();
        Trace {
            seed: self.seed,
            hash: mix(self.hash),
            elapsed: Duration::from_nanos(now),
            last_events: last.map(|(at, e)| describe(*at, e, hosts)).collect(),
        }
    }
}

/// Payloads are never shown: they may hold a key.
fn describe(at: Nanos, event: &Event, hosts: &[Host]) -> String {
    let (seconds, micros) = (at / 1_000_000_000, at / 1000 % 1_000_000);
    let (hours, minutes, seconds) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
    let what = match event {
        Event::Text(text) => text.replace(char::is_control, " "),
        Event::Arrival {
            connection,
            from,
            to,
            what,
            number,
        } => {
            let (from, to) = (&hosts[*from].name, &hosts[*to].name);
            let number = number.map_or(String::new(), |number| format!(" {number}"));
            format!("#{connection} {from} -> {to}: {what}{number}")
        }
    };
    format!("{hours}:{minutes:02}:{seconds:02}.{micros:06}  {what}")
}
