//! tokio's clock and timers, without their panics.
//!
//! A stream's drop polls its timers, and may come after the runtime's shutdown or in the destructor of a
//! thread-local. tokio panics in both, and a panic in a drop can abort the process.

use std::{
    future::{pending, poll_fn},
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    sync::mpsc,
    task::Poll,
    thread,
    time::{Duration, Instant},
};

use tokio::{
    runtime::{EnterGuard, Handle},
    sync::oneshot,
    task::coop::unconstrained,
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

pub(crate) async fn sleep_until(runtime: &Handle, deadline: Instant) {
    // Otherwise busy sockets spend the task's budget, and the time-out round them never fires.
    unconstrained(sleep_on_runtime(runtime, deadline)).await;
    let left = deadline.saturating_duration_since(now(runtime));
    if !left.is_zero() {
        sleep_on_thread(left).await;
    }
}

/// It ends early if the runtime cannot time it.
async fn sleep_on_runtime(runtime: &Handle, deadline: Instant) {
    let deadline = deadline.into();
    let Some(sleep) = enter(runtime).map(|_entered| tokio::time::sleep_until(deadline)) else {
        return;
    };
    let mut sleep = pin!(sleep);
    // This registers the timer with no poll. A runtime fires all its timers when it shuts down, and
    // later ones as they are registered, which is the only sign of a shutdown that tokio gives.
    sleep.as_mut().reset(deadline);
    poll_fn(|cx| {
        if sleep.is_elapsed() {
            return Poll::Ready(());
        }
        // Another thread may be shutting the runtime down at this moment.
        catch_unwind(AssertUnwindSafe(|| sleep.as_mut().poll(cx))).unwrap_or(Poll::Ready(()))
    })
    .await;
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
