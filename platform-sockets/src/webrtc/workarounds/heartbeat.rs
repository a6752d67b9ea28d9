//! Whether the peer's SCTP still hears us (rule 26).
//!
//! sctp-proto 0.11.0 sends no HEARTBEAT (RFC 9260, 8.3) and cannot parse the answer to one, so we do
//! both. ICE cannot stand in: a listener that has forgotten us in an outage takes our next
//! connectivity check for a new dial, and answers it.

use std::time::{Duration, Instant};

use platform_core::{Reset, ResetKind};

/// Before the first probe.
const SILENCE: Duration = Duration::from_secs(10);
/// The first probe leaves up to this much sooner if another timer has woken us. That is more than the
/// period of the consent checks, so it never needs a wake-up of its own.
const LEEWAY: Duration = Duration::from_secs(5);
const BETWEEN_PROBES: Duration = Duration::from_secs(2);
/// Counting probes, and not time, forgives a spell in which nobody polled.
const PROBES: u8 = 10;

pub(crate) struct Heartbeat {
    due: Instant,
    unanswered: u8,
}

impl Heartbeat {
    /// The peer has just acknowledged something.
    pub(crate) fn heard(now: Instant) -> Self {
        Self {
            due: now + SILENCE,
            unanswered: 0,
        }
    }

    pub(crate) fn due(&self) -> Instant {
        self.due
    }

    /// Whether to send a probe now.
    pub(crate) fn pass_time(&mut self, now: Instant) -> Result<bool, Reset> {
        let may_be_early = self.unanswered == 0 && now + LEEWAY >= self.due;
        if now < self.due && !may_be_early {
            return Ok(false);
        }
        if self.unanswered == PROBES {
            let cause = "the peer has acknowledged nothing for 30 s";
            return Err(Reset::new(ResetKind::ConnectionLost, cause));
        }
        self.due = self.due.max(now) + BETWEEN_PROBES;
        self.unanswered += 1;
        Ok(true)
    }
}
