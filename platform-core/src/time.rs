//! Clocks and timers (rule 20).

use core::{
    ops::{Add, AddAssign, Sub},
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

/// Tells the time, and waits for it.
pub trait Clock {
    /// A timer. It never ends early, and dropping it frees it.
    type Sleep: Future<Output = ()> + 'static;
    /// What [`yield_now`](Self::yield_now) returns.
    type Yield: Future<Output = ()> + 'static;

    /// Monotonic time. It never goes back, and setting the wall clock does not move it.
    fn now(&self) -> Instant;

    /// Wall-clock time since 1970, or zero if the clock is set before that. It can jump.
    fn unix_time(&self) -> Duration;

    /// Waits until [`now`](Self::now) has reached `deadline`.
    fn sleep_until(&self, deadline: Instant) -> Self::Sleep;

    /// Waits for `duration`, counted from this call. Any duration will do.
    fn sleep(&self, duration: Duration) -> Self::Sleep {
        self.sleep_until(self.now() + duration)
    }

    /// Lets other tasks run, without a timer.
    fn yield_now(&self) -> Self::Yield;
}

impl<C: Clock + ?Sized> Clock for &C {
    type Sleep = C::Sleep;
    type Yield = C::Yield;

    fn now(&self) -> Instant {
        C::now(self)
    }

    fn unix_time(&self) -> Duration {
        C::unix_time(self)
    }

    fn sleep_until(&self, deadline: Instant) -> C::Sleep {
        C::sleep_until(self, deadline)
    }

    fn sleep(&self, duration: Duration) -> C::Sleep {
        C::sleep(self, duration)
    }

    fn yield_now(&self) -> C::Yield {
        C::yield_now(self)
    }
}

/// A point on a [`Clock`]'s monotonic time line. Its arithmetic saturates, and never panics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(Duration);

impl Instant {
    /// The point that lies `elapsed` after the origin, which each backend chooses.
    pub const fn from_origin(elapsed: Duration) -> Self {
        Self(elapsed)
    }

    /// How long after the backend's origin this point lies.
    pub const fn since_origin(self) -> Duration {
        self.0
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration))
    }
}

impl AddAssign<Duration> for Instant {
    fn add_assign(&mut self, duration: Duration) {
        *self = *self + duration;
    }
}

impl Sub<Duration> for Instant {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(duration))
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }
}

/// Named futures for every [`Clock`].
pub trait ClockExt: Clock {
    /// Runs `future` for at most `duration`. If both are ready, the future wins.
    ///
    /// It is cancel-safe if `future` is.
    fn timeout<F: IntoFuture>(
        &self,
        duration: Duration,
        future: F,
    ) -> Timeout<F::IntoFuture, Self::Sleep> {
        Timeout {
            future: future.into_future(),
            sleep: self.sleep(duration),
        }
    }

    /// Like [`timeout`](Self::timeout), up to a `deadline` that several steps can share.
    fn timeout_at<F: IntoFuture>(
        &self,
        deadline: Instant,
        future: F,
    ) -> Timeout<F::IntoFuture, Self::Sleep> {
        Timeout {
            future: future.into_future(),
            sleep: self.sleep_until(deadline),
        }
    }
}

impl<C: Clock + ?Sized> ClockExt for C {}

/// The time given to [`ClockExt::timeout`] has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the time limit has passed")]
pub struct Elapsed;

/// See [`ClockExt::timeout`].
#[pin_project::pin_project]
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct Timeout<F, S> {
    #[pin]
    future: F,
    #[pin]
    sleep: S,
}

impl<F: Future, S: Future<Output = ()>> Future for Timeout<F, S> {
    type Output = Result<F::Output, Elapsed>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        match this.future.poll(cx) {
            Poll::Ready(output) => Poll::Ready(Ok(output)),
            Poll::Pending => this.sleep.poll(cx).map(|()| Err(Elapsed)),
        }
    }
}

/// A ready-made [`Clock::Yield`], which sends its task to the back of the executor's queue once.
#[derive(Debug, Default)]
#[must_use = "futures do nothing unless polled"]
pub struct YieldNow {
    yielded: bool,
}

impl Future for YieldNow {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if core::mem::replace(&mut self.yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}
