//! When to send the checks that keep a working path alive: consent freshness (RFC 7675).
//!
//! They are most of what an idle connection costs. The agent of `is` 0.12 cannot time them well: it backs
//! off from 250 ms even while each check is answered, and the longer its period, the later it repeats a
//! check that was lost. So once the dial is over, it sends a check only when this schedule says so.

use std::time::{Duration, Instant};

use crate::any_clock::from_std;

/// The shortest period that RFC 7675, 5.1 allows. The longest must stay below 5 s, after which pion by
/// default calls a silent peer disconnected.
const LEAST_PERIOD: Duration = Duration::from_secs(4);
/// Checks leave at multiples of this on the platform's clock, so that many connections share a wake-up.
const SLOT: Duration = Duration::from_millis(250);
/// A check takes one of this many slots at random, since the RFC forbids a fixed period.
const SLOTS: u32 = 2;
/// After a check that has no answer. str0m forgets a peer 15 s after its last check, so an outage of 10 s
/// is survived wherever in the period it begins.
const RETRY: Duration = Duration::from_secs(1);

pub(super) struct Consent {
    last_check: Instant,
    due: Instant,
}

impl Consent {
    /// The peer has just shown that it wants our datagrams.
    pub(super) fn granted(now: Instant) -> Self {
        Self {
            last_check: now,
            due: slot_after(now + LEAST_PERIOD),
        }
    }

    /// When to send the next check.
    pub(super) fn due(&self) -> Instant {
        self.due
    }

    pub(super) fn on_check(&mut self, now: Instant) {
        self.last_check = now;
        self.due = now + RETRY;
    }

    /// The period counts from the check, so that a long round trip does not stretch it.
    pub(super) fn on_answer(&mut self) {
        *self = Self::granted(self.last_check);
    }
}

fn slot_after(earliest: Instant) -> Instant {
    let into_slot = from_std(earliest).since_origin().as_nanos() % SLOT.as_nanos();
    earliest - Duration::from_nanos(into_slot as u64) + SLOT * rand::random_range(1..=SLOTS)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_thousand_connections_made_in_a_second_share_six_wake_ups() {
        let start = Instant::now();
        let dues = (0..1000).map(|millis| {
            let granted = start + Duration::from_millis(millis);
            let due = Consent::granted(granted).due();
            assert!((4000..=4500).contains(&(due - granted).as_millis()));
            due
        });
        assert!(dues.collect::<BTreeSet<_>>().len() <= 6);
    }
}
