//! How long the answer to the peer's Close may hold up the news of that Close.

use core::{
    task::{Context, Poll},
    time::Duration,
};

use platform_core::{Clock, Instant};

use crate::Timer;

/// A peer that waits for the answer reads on. One that takes nothing for this long is not waiting.
const PATIENCE: Duration = Duration::from_secs(5);

/// A deadline that each write puts off. What goes before the answer is bounded, and so is the wait.
pub(super) struct AnswerTimer<S> {
    written: u64,
    written_at: Instant,
    timer: Timer<S>,
}

impl<S: Future<Output = ()>> AnswerTimer<S> {
    pub(super) fn new(now: Instant, written: u64) -> Self {
        Self {
            written,
            written_at: now,
            timer: Timer::default(),
        }
    }

    /// Ready once `written` has stood still for too long.
    pub(super) fn poll(
        &mut self,
        cx: &mut Context<'_>,
        clock: &impl Clock<Sleep = S>,
        written: u64,
    ) -> Poll<()> {
        if written > self.written {
            (self.written, self.written_at) = (written, clock.now());
        }
        self.timer.poll_until(cx, clock, self.written_at + PATIENCE)
    }
}
