//! The clock and timers of a [`SocketPlatform`].

use std::{
    fmt,
    pin::Pin,
    sync::{LazyLock, Mutex, PoisonError},
    task::{Context, Poll},
    time::{Duration, UNIX_EPOCH},
};

use futures::{FutureExt, future::Fuse};
use platform_core::{Clock, Instant, future::YieldNow};

use crate::{Runtime, SocketPlatform, Task};

/// One for the whole process, so that instants from different handles can be compared. It
/// lies in the past, because a runtime's clock may have been paused before its first use.
pub(crate) static ORIGIN: LazyLock<std::time::Instant> = LazyLock::new(|| {
    let now = std::time::Instant::now();
    now.checked_sub(Duration::from_secs(60 * 60)).unwrap_or(now)
});

/// Runtimes overflow, or fire early, on far deadlines. A longer sleep is several of these.
const LONGEST_TIMER: Duration = Duration::from_secs(24 * 60 * 60);

impl<R: Runtime> Clock for SocketPlatform<R> {
    type Sleep = Sleep;
    type Yield = YieldNow;

    fn now(&self) -> Instant {
        let origin = *ORIGIN;
        Instant::from_origin(self.runtime().now().saturating_duration_since(origin))
    }

    fn unix_time(&self) -> Duration {
        UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    fn sleep_until(&self, deadline: Instant) -> Sleep {
        let platform = self.clone();
        let sleep: Task = Box::pin(async move {
            while platform.now() < deadline {
                let next = *ORIGIN + deadline.min(platform.now() + LONGEST_TIMER).since_origin();
                platform.runtime().sleep_until(next).await;
            }
        });
        Sleep(Mutex::new(sleep.fuse()))
    }

    fn yield_now(&self) -> YieldNow {
        YieldNow::default()
    }
}

/// The timer of a [`SocketPlatform`].
#[must_use = "futures do nothing unless polled"]
pub struct Sleep(
    /// It is never locked. It makes a timer `Sync`, as a stream that holds one must be.
    Mutex<Fuse<Task>>,
);

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let sleep = self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        // A timer that has fired stays ready, as a deadline that is polled again should.
        if futures::future::FusedFuture::is_terminated(sleep) {
            return Poll::Ready(());
        }
        sleep.poll_unpin(cx)
    }
}

impl fmt::Debug for Sleep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sleep").finish_non_exhaustive()
    }
}
