//! Starting async-io's reactor, which panics if its first use finds no descriptor free.

use std::{
    io,
    pin::pin,
    sync::{Mutex, OnceLock, PoisonError},
    task::{Context, Waker},
    thread,
    time::{Duration, Instant},
};

use async_io::Timer;

const RETRY: Duration = Duration::from_millis(20);

/// Starts the reactor unless it runs already, or says why it cannot start.
pub(crate) fn start() -> io::Result<()> {
    static STARTED: OnceLock<()> = OnceLock::new();
    // One thread's trial must not take the descriptors that another's has just found free.
    static STARTING: Mutex<()> = Mutex::new(());
    if STARTED.get().is_some() {
        return Ok(());
    }
    let _alone = STARTING.lock().unwrap_or_else(PoisonError::into_inner);
    if STARTED.get().is_none() {
        // This takes just what the reactor takes, and fails with an error.
        drop(polling::Poller::new()?);
        // A timer that has to wait is a first use.
        let _ = pin!(Timer::after(Duration::from_secs(3600)))
            .poll(&mut Context::from_waker(Waker::noop()));
        let _ = STARTED.set(());
    }
    Ok(())
}

/// Waits until the reactor runs, and says so, or until `deadline`. A thread needs no descriptor.
pub(crate) async fn starts_by(deadline: Instant) -> bool {
    while start().is_err() {
        if Instant::now() >= deadline {
            return false;
        }
        blocking::unblock(|| thread::sleep(RETRY)).await;
    }
    true
}

/// Calls `then` as soon as the reactor runs, which is normally at once.
pub(crate) fn once_started(then: impl FnOnce() + Send + 'static) {
    if start().is_ok() {
        return then();
    }
    let wait = move || {
        while start().is_err() {
            thread::sleep(RETRY);
        }
        then();
    };
    blocking::unblock(wait).detach();
}
