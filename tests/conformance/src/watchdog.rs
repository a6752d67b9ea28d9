//! Ends a case that has stopped getting anywhere, however long it has run.

use std::{cell::Cell, pin::pin, time::Duration};

use futures::future::{Either, select};
use platform_peer::{Control, ControlError};

use crate::wakes::only_when_woken;

/// The patience is counted in so many round trips to the peer's timer. A machine that stands still,
/// for however long, uses up only one.
const TICKS: u32 = 30;

/// What a case tells the watchdog: that it has a new listener or substream, or that bytes have moved.
///
/// A wake-up or a poll is not progress, since a backend can spin through any number of them.
#[derive(Default)]
pub(crate) struct Progress {
    since_last_tick: Cell<bool>,
    is_ignored: Cell<bool>,
}

impl Progress {
    pub(crate) fn note(&self) {
        if !self.is_ignored.get() {
            self.since_last_tick.set(true);
        }
    }

    /// For a loop that moves bytes until something else happens. A faulty backend would keep it
    /// moving for ever, so those bytes do not count.
    pub(crate) async fn ignore_during<T>(&self, future: impl Future<Output = T>) -> T {
        self.is_ignored.set(true);
        let output = future.await;
        self.is_ignored.set(false);
        output
    }
}

/// Runs `case`, and gives `None` once it has made no progress for `patience`.
pub(crate) async fn watch<T>(
    case: impl Future<Output = T>,
    progress: &Progress,
    patience: Duration,
    control: &Control,
    on_tick: impl Fn(),
) -> Result<Option<T>, ControlError> {
    let mut case = pin!(only_when_woken(case));
    let mut idle_ticks = 0;
    while idle_ticks < TICKS {
        // The timer goes first, so that a case which spins cannot use up the task's budget before it.
        match select(pin!(control.sleep(patience / TICKS)), case.as_mut()).await {
            Either::Left((time, _)) => drop(time?),
            Either::Right((output, _)) => return Ok(Some(output)),
        }
        on_tick();
        if progress.since_last_tick.take() {
            idle_ticks = 0;
        } else {
            idle_ticks += 1;
        }
    }
    Ok(None)
}
