//! The host's clocks, and timers on them.

use std::{
    fmt,
    pin::Pin,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    task::{Context, Poll, Waker},
    time::Duration,
};

use platform_core::{Clock, Instant, future::YieldNow};

use crate::host::{
    abi,
    event::{Event, Violation},
    handle::{Handle, Listener, lock, wake},
};

/// NaN and negative numbers become zero.
fn micros(milliseconds: f64) -> u64 {
    (milliseconds * 1000.0) as u64
}

/// It never goes back, whatever the host says.
fn now_in_micros() -> u64 {
    static LATEST: AtomicU64 = AtomicU64::new(0);
    let now = micros(abi::now());
    LATEST.fetch_max(now, Relaxed).max(now)
}

pub(crate) fn now() -> Instant {
    Instant::from_origin(Duration::from_micros(now_in_micros()))
}

#[derive(Clone, Debug)]
pub(crate) struct HostClock;

impl Clock for HostClock {
    type Sleep = Sleep;
    type Yield = YieldNow;

    fn now(&self) -> Instant {
        now()
    }

    fn unix_time(&self) -> Duration {
        Duration::from_micros(micros(abi::unix_time()))
    }

    fn sleep_until(&self, deadline: Instant) -> Sleep {
        Sleep::until(deadline)
    }

    fn yield_now(&self) -> YieldNow {
        YieldNow::default()
    }
}

/// A timer of [`WasmPlatform`](crate::WasmPlatform). Dropping it cancels the host's.
#[must_use = "futures do nothing unless polled"]
pub struct Sleep {
    /// In microseconds.
    deadline: u64,
    timer: Option<(Handle, Arc<Alarm>)>,
}

/// Holds a waker until the timer has fired.
struct Alarm(Mutex<Option<Waker>>);

impl Listener for Alarm {
    fn on_event(&self, _: u32, event: Event) -> Result<(), Violation> {
        // After any event the sleep looks at the clock, and starts a new timer if it must.
        wake(lock(&self.0), |waker| waker);
        matches!(event, Event::Timer)
            .then_some(())
            .ok_or(Violation::ORDER)
    }
}

impl Sleep {
    pub(crate) fn until(deadline: Instant) -> Self {
        let deadline = deadline.since_origin();
        let fraction = deadline.subsec_nanos().div_ceil(1000).into();
        Self {
            deadline: deadline
                .as_secs()
                .saturating_mul(1_000_000)
                .saturating_add(fraction),
            timer: None,
        }
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let left = self.deadline.saturating_sub(now_in_micros());
        if left == 0 {
            self.timer = None;
            return Poll::Ready(());
        }
        if let Some((_, alarm)) = &self.timer
            && let Some(waker) = &mut *lock(&alarm.0)
        {
            waker.clone_from(cx.waker());
            return Poll::Pending;
        }
        let alarm = Arc::new(Alarm(Mutex::new(Some(cx.waker().clone()))));
        let handle = Handle::new(alarm.clone());
        abi::timer_start(handle.id, left as f64 / 1000.0);
        self.timer = Some((handle, alarm));
        Poll::Pending
    }
}

impl fmt::Debug for Sleep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let deadline = Duration::from_micros(self.deadline);
        f.debug_struct("Sleep")
            .field("deadline", &deadline)
            .finish_non_exhaustive()
    }
}
