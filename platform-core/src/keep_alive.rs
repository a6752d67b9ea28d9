//! For a backend: when to probe a silent peer, and when to give it up (rule 29).
//!
//! A peer can answer only once the probe has reached it, and we can hear the answer only while we run.
//! So two kinds of time never count against it:
//!
//! - The time in which it takes the bytes that were sent before the probe. Those that we can no longer
//!   see may still wait in the system's buffers, a proxy's or the peer's, and get the time that a slow
//!   link needs for them.
//! - A pause of our own. The time to answer is waited out in several steps, each counted from the end of
//!   the one before, so a pause of any length uses up only one.
//!
//! The JavaScript host has the same rule, in `transports/node/ping.ts`.

use core::time::Duration;

use crate::{Instant, KeepAlive};

/// The steps of the time to answer.
const STEPS: u32 = 5;
/// What a link of 256 kbit/s takes for a byte.
const TIME_PER_BYTE: Duration = Duration::from_nanos(1_000_000_000 / (32 << 10));
/// The most that is taken to wait out of sight: the largest send buffer of Linux, by default.
const MOST_HIDDEN: u32 = 4 << 20;

/// The keep-alive of a protocol that has probes. Its owner keeps the timer, and sends them.
#[derive(Debug)]
pub struct Prober {
    times: KeepAlive,
    state: State,
    backlog: Backlog,
    /// The bytes that were sent before the latest probe, once that has its place among them.
    ahead_of_probe: Option<u64>,
    unanswered: u32,
}

/// What a [`Prober`]'s owner is to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Ask again at this time, or earlier.
    WaitUntil(Instant),
    /// Send a probe, and ask again.
    Probe,
    /// Reset the stream as `ConnectionLost`.
    GiveUp,
}

#[derive(Clone, Copy, Debug)]
enum State {
    /// The silence begins at the next question, which saves a busy socket from reading the clock.
    Heard,
    SilentSince(Instant),
    Probing {
        step_ends: Instant,
        steps_left: u32,
    },
}

/// The bytes that have gone out of sight, and that the peer may not have read yet.
#[derive(Debug)]
struct Backlog {
    counted: u64,
    counted_at: Instant,
    /// When a slow link would have brought them all to the peer.
    clears_at: Instant,
}

impl Backlog {
    fn count(&mut self, now: Instant, delivered: u64) {
        let more = delivered.saturating_sub(self.counted);
        let time = TIME_PER_BYTE * more.min(MOST_HIDDEN.into()) as u32;
        self.clears_at = (self.clears_at.max(now) + time).min(now + TIME_PER_BYTE * MOST_HIDDEN);
        self.counted += more;
        self.counted_at = now;
    }
}

impl Prober {
    /// The silence begins `now`.
    pub fn new(times: KeepAlive, now: Instant) -> Self {
        Self {
            times,
            state: State::SilentSince(now),
            backlog: Backlog {
                counted: 0,
                counted_at: now,
                clears_at: now,
            },
            ahead_of_probe: None,
            unanswered: 0,
        }
    }

    /// The times that it keeps.
    pub fn times(&self) -> KeepAlive {
        self.times
    }

    /// The peer has shown that it is there, or we could not have heard it.
    #[inline]
    pub fn heard(&mut self) {
        self.state = State::Heard;
    }

    /// The latest probe follows so many bytes. Those behind it earn the peer no time, since the system
    /// of a frozen program takes them too.
    pub fn probe_follows(&mut self, bytes: u64) {
        self.ahead_of_probe.get_or_insert(bytes);
    }

    /// The peer has answered a probe, so it has read all that came before that one.
    pub fn answered(&mut self) {
        if self.unanswered == 1
            && let Some(read) = self.ahead_of_probe
        {
            self.backlog.counted = read;
            self.backlog.clears_at = self.backlog.counted_at;
        }
        self.unanswered = self.unanswered.saturating_sub(1);
    }

    /// Says what is due. Ask only when a read has found nothing: then an answer that waits behind a full
    /// buffer, or for a slow caller, is never taken for silence.
    ///
    /// `delivered` gives all the bytes that the peer's system has acknowledged, or where that is not known,
    /// all that ours has taken. It is seldom called.
    pub fn next(&mut self, now: Instant, delivered: impl FnOnce() -> u64) -> Action {
        let KeepAlive { silence, answer } = self.times;
        let step_ends = now + answer / STEPS;
        match self.state {
            State::Heard => {
                // Or else all that a busy stream has ever sent would seem new at its first probe.
                if now >= self.backlog.counted_at + silence {
                    self.backlog.count(now, delivered());
                }
                self.state = State::SilentSince(now);
                Action::WaitUntil(now + silence)
            }
            State::SilentSince(since) if now < since + silence => {
                Action::WaitUntil(since + silence)
            }
            State::SilentSince(_) => {
                self.backlog.count(now, delivered());
                self.ahead_of_probe = None;
                self.unanswered = self.unanswered.saturating_add(1);
                self.state = State::Probing {
                    step_ends,
                    steps_left: STEPS,
                };
                Action::Probe
            }
            State::Probing { step_ends, .. } if now < step_ends => Action::WaitUntil(step_ends),
            State::Probing { steps_left, .. } => {
                let ahead = self.ahead_of_probe.unwrap_or(u64::MAX);
                self.backlog.count(now, delivered().min(ahead));
                let steps_left = if self.backlog.clears_at > now {
                    STEPS
                } else {
                    steps_left - 1
                };
                if steps_left == 0 {
                    return Action::GiveUp;
                }
                self.state = State::Probing {
                    step_ends,
                    steps_left,
                };
                Action::WaitUntil(step_ends)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KIB: u64 = 1024;

    fn at(seconds: u64) -> Instant {
        Instant::from_origin(Duration::from_secs(seconds))
    }

    fn prober() -> Prober {
        Prober::new(KeepAlive::default(), at(0))
    }

    /// The second in which a silent peer is given up, if the probe follows `ahead` bytes and `delivered`
    /// gives the count for each second.
    fn given_up(mut prober: Prober, from: u64, ahead: u64, delivered: impl Fn(u64) -> u64) -> u64 {
        let mut now = from;
        loop {
            match prober.next(at(now), || delivered(now)) {
                Action::WaitUntil(then) => now = then.since_origin().as_secs(),
                Action::Probe => prober.probe_follows(ahead),
                Action::GiveUp => return now,
            }
        }
    }

    #[test]
    fn bytes_behind_the_probe_earn_a_frozen_peer_no_time() {
        assert_eq!(given_up(prober(), 0, 0, |_| 0), 60);
        assert_eq!(given_up(prober(), 0, 30 * KIB, |now| now * KIB), 60);
    }

    #[test]
    fn the_time_to_answer_begins_when_the_probe_has_reached_the_peer() {
        assert_eq!(given_up(prober(), 0, 6000, |now| now), 6030);
    }

    #[test]
    fn bytes_out_of_sight_earn_a_bounded_time() {
        assert_eq!(given_up(prober(), 0, 1024 * KIB, |_| 1024 * KIB), 90);
        assert_eq!(given_up(prober(), 0, u64::MAX, |_| u64::MAX), 186);
    }

    #[test]
    fn bytes_that_were_sent_long_ago_or_before_an_answer_earn_none() {
        const SENT: u64 = 1 << 30;
        let mut talking = prober();
        for now in 0..300 {
            talking.heard();
            talking.next(at(now), || SENT);
        }
        assert_eq!(given_up(talking, 299, SENT, |_| SENT), 299 + 60);

        let mut answering = prober();
        assert_eq!(answering.next(at(30), || SENT), Action::Probe);
        answering.probe_follows(SENT);
        answering.heard();
        answering.answered();
        assert_eq!(given_up(answering, 31, SENT, |_| SENT), 31 + 60);
    }

    #[test]
    fn a_pause_uses_up_one_step() {
        let mut paused = prober();
        assert_eq!(paused.next(at(30), || 0), Action::Probe);
        assert_eq!(given_up(paused, 1000, 0, |_| 0), 1024);
    }
}
