//! One timer for a deadline that keeps moving.

use alloc::boxed::Box;
use core::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
};

use platform_core::{Clock, Instant};

/// Waits for a deadline that may move with every packet, without setting a new timer each time.
///
/// The sleep `S` is replaced at once only if the deadline has come nearer. If the deadline has moved
/// away, the task is woken at the old one, and the sleep is set anew then.
pub struct Timer<S>(Option<(Instant, Pin<Box<S>>)>);

impl<S: Future<Output = ()>> Timer<S> {
    /// Ready once `deadline` has passed on `clock`.
    pub fn poll_until(
        &mut self,
        cx: &mut Context<'_>,
        clock: &(impl Clock<Sleep = S> + ?Sized),
        deadline: Instant,
    ) -> Poll<()> {
        self.0.take_if(|(set_for, _)| *set_for > deadline);
        loop {
            let start = || (deadline, Box::pin(clock.sleep_until(deadline)));
            let (set_for, sleep) = self.0.get_or_insert_with(start);
            ready!(sleep.as_mut().poll(cx));
            let is_due = *set_for == deadline;
            self.clear();
            if is_due {
                return Poll::Ready(());
            }
        }
    }

    /// Frees the sleep, for a time when there is no deadline.
    pub fn clear(&mut self) {
        self.0 = None;
    }
}

impl<S> Default for Timer<S> {
    fn default() -> Self {
        Self(None)
    }
}

impl<S> fmt::Debug for Timer<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let set_for = self.0.as_ref().map(|(set_for, _)| set_for);
        f.debug_tuple("Timer").field(&set_for).finish()
    }
}
