//! Whether the peer's SCTP still hears us (rule 26).
//!
//! ICE cannot tell. A listener that has forgotten us in an outage takes our next check for a new
//! dial, and answers it.

use std::time::{Duration, Instant};

use platform_core::{Reset, ResetKind};

const SILENCE: Duration = Duration::from_secs(10);
const BETWEEN_PROBES: Duration = Duration::from_secs(2);
/// Counting probes, and not time, forgives a spell in which nobody polled.
const PROBES: u8 = 10;

pub(super) struct Pulse {
    due: Instant,
    unanswered: u8,
}

impl Pulse {
    /// The peer has just acknowledged something.
    pub(super) fn heard(now: Instant) -> Self {
        Self {
            due: now + SILENCE,
            unanswered: 0,
        }
    }

    pub(super) fn due(&self) -> Instant {
        self.due
    }

    /// Whether to send a probe now.
    pub(super) fn pass_time(&mut self, now: Instant) -> Result<bool, Reset> {
        if now < self.due {
            return Ok(false);
        }
        if self.unanswered == PROBES {
            let cause = "the peer has acknowledged nothing for 30 s";
            return Err(Reset::new(ResetKind::ConnectionLost, cause));
        }
        (self.due, self.unanswered) = (now + BETWEEN_PROBES, self.unanswered + 1);
        Ok(true)
    }
}
