//! The timer that makes it safe to wake only a few of many waiting handles.
//!
//! When a packet arrives, any one handle can drive the transport for all. But the task behind a
//! waker may have given up its wait, and nothing tells us so, so only waking every waiter is sure to
//! bring a poll. With thousands of idle substreams, each packet would then cost thousands of polls.
//!
//! So with many waiters this timer runs, and a packet wakes only those that polled last. Each poll
//! that follows puts the timer off. If no poll comes, the timer fires and wakes all the waiters.

use alloc::{boxed::Box, sync::Arc, task::Wake};
use core::{
    pin::Pin,
    task::{Context, Waker},
    time::Duration,
};

use platform_core::{Clock, Instant};

use super::waiters::Waiters;

/// With fewer waiters than this, all are woken and no timer is needed.
const MANY_WAITERS: usize = 32;
/// Several times the cost of waking a task. All are woken at most once for each run of the timer, so
/// that takes a small share of the time however many they are.
const DELAY_PER_WAITER: Duration = Duration::from_micros(50);

/// The sleep, and when half of it will have passed.
pub(super) struct Fallback<C: Clock>(Option<(Pin<Box<C::Sleep>>, Instant)>);

impl<C: Clock> Fallback<C> {
    pub(super) fn new() -> Self {
        Self(None)
    }

    /// Starts the timer if there are many waiters, or starts it again once half of it has passed.
    pub(super) fn renew(&mut self, clock: &C, waiters: &Arc<Waiters>) {
        let count = waiters.count();
        if count < MANY_WAITERS {
            return;
        }
        let now = clock.now();
        if waiters.has_fallback()
            && let Some((_, halfway)) = &self.0
            && now < *halfway
        {
            return;
        }
        let delay = DELAY_PER_WAITER * count as u32;
        let mut sleep = Box::pin(clock.sleep_until(now + delay));
        waiters.start_fallback();
        let waker = Waker::from(Arc::new(Expiry(waiters.clone())));
        let cx = &mut Context::from_waker(&waker);
        if sleep.as_mut().poll(cx).is_ready() {
            waker.wake();
        }
        self.0 = Some((sleep, now + delay / 2));
    }
}

/// The timer's waker.
struct Expiry(Arc<Waiters>);

impl Wake for Expiry {
    fn wake(self: Arc<Self>) {
        self.0.end_fallback();
    }
}
