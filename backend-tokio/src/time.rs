//! tokio's clock and timers, without their panics.
//!
//! A stream's drop polls its timers, and may come after the runtime's shutdown or in the destructor of a
//! thread-local. tokio panics in both, and a panic in a drop can abort the process.

use std::{
    future::{pending, poll_fn},
    panic::{AssertUnwindSafe, catch_unwind},
    pin::{Pin, pin},
    sync::mpsc,
    task::{Context, Poll},
    thread,
    time::{Duration, Instant},
};

use tokio::{
    runtime::{EnterGuard, Handle},
    sync::oneshot,
    task::coop::unconstrained,
    time::Sleep,
};

/// `None` in the destructor of a thread-local, where entering would panic.
fn enter(runtime: &Handle) -> Option<EnterGuard<'_>> {
    let is_ending = Handle::try_current().is_err_and(|error| error.is_thread_local_destroyed());
    (!is_ending).then(|| runtime.enter())
}

/// A test may have paused the runtime's clock.
pub(crate) fn now(runtime: &Handle) -> Instant {
    enter(runtime).map_or_else(Instant::now, |_entered| {
        tokio::time::Instant::now().into_std()
    })
}

#[expect(
    clippy::manual_async_fn,
    reason = "an `async fn` holds its arguments twice, and every idle WebSocket has one of these"
)]
pub(crate) fn sleep_until(runtime: &Handle, deadline: Instant) -> impl Future<Output = ()> {
    async move {
        {
            let start = |_entered| tokio::time::sleep_until(deadline.into());
            let mut sleep = pin!(enter(runtime).map(start));
            if let Some(sleep) = sleep.as_mut().as_pin_mut() {
                // This registers the timer with no poll. A runtime fires all its timers when it shuts down,
                // and later ones as they are registered, which is the only sign of a shutdown that tokio gives.
                sleep.reset(deadline.into());
            }
            // Otherwise busy sockets spend the task's budget, and the time-out round them never fires.
            unconstrained(poll_fn(move |cx| poll_on_runtime(sleep.as_mut(), cx))).await;
        }
        let left = deadline.saturating_duration_since(now(runtime));
        if !left.is_zero() {
            sleep_on_thread(left).await;
        }
    }
}

/// It is ready early if the runtime cannot time the sleep.
fn poll_on_runtime(sleep: Pin<&mut Option<Sleep>>, cx: &mut Context<'_>) -> Poll<()> {
    match sleep.as_pin_mut() {
        // Another thread may be shutting the runtime down at this moment.
        Some(sleep) if !sleep.is_elapsed() => {
            catch_unwind(AssertUnwindSafe(|| sleep.poll(cx))).unwrap_or(Poll::Ready(()))
        }
        _ => Poll::Ready(()),
    }
}

/// Keeps a time-out working with no runtime. Dropping it ends the thread.
async fn sleep_on_thread(duration: Duration) {
    let (_cancel, cancelled) = mpsc::channel::<()>();
    let (elapse, elapsed) = oneshot::channel();
    // If no thread can be had, `elapse` is dropped unused.
    let _ = thread::Builder::new().spawn(move || {
        let _ = cancelled.recv_timeout(duration);
        let _ = elapse.send(());
    });
    if elapsed.await.is_err() {
        pending().await
    }
}
