//! One host's tokio runtime, with a paused clock that is kept at the simulator's time.
//!
//! tokio has no way to ask whether a task is ready or when the next timer is due. So
//! [`HostRuntime::sweep`] counts the tasks that run ahead of a marker, and [`HostRuntime::seek`] lets the
//! paused clock advance by itself, and stops it before the tasks that it wakes have run.

#![allow(unexpected_cfgs, reason = "`tokio_unstable` is tokio's own flag")]

use std::{
    future::poll_fn,
    io,
    pin::pin,
    sync::{Arc, Mutex},
    task::{Poll, Waker},
    time::Duration,
};

use futures::{FutureExt, task::AtomicWaker};
use tokio::{
    runtime::{Builder, Handle, Runtime},
    time::Instant,
};

use super::{
    thread::HomeThread,
    time::{Nanos, nanos},
    world::lock,
};

/// tokio's timers fire on whole milliseconds from the start of their runtime.
const TICK: Nanos = 1_000_000;
/// A seek goes no further, since tokio bounds the length of a sleep.
const LONGEST_SEEK: Nanos = 30 * 24 * 3600 * 1000 * TICK;
/// A runtime that cannot seek is swept each time that it has been idle longer by one part in so many.
const SLACK: Nanos = 100;

/// Where the clock was when a seek began, and who waits for it to move.
type Seeker = Arc<Mutex<Option<(Instant, Waker)>>>;

pub(crate) struct HostRuntime {
    /// It is `None` once the host has crashed, or the run is over.
    runtime: Mutex<Option<Runtime>>,
    pub(crate) handle: Handle,
    /// One moment, on tokio's clock and on the simulator's.
    origin: (Instant, Nanos),
    seeker: Seeker,
    times: Mutex<Times>,
    /// The simulator's task that sweeps it.
    pub(crate) driver: AtomicWaker,
}

#[derive(Clone, Copy)]
struct Times {
    /// When its code last ran, and so may have set a timer.
    ran: Nanos,
    /// It is `None` while a seek may have left tasks to run.
    swept: Option<Nanos>,
}

impl HostRuntime {
    pub(crate) fn new(now: Nanos, seed: u64, home: Arc<HomeThread>) -> io::Result<Self> {
        let (mut builder, seeker) = (Builder::new_current_thread(), Seeker::default());
        let waiting = seeker.clone();
        builder.enable_time().start_paused(true);
        // The future of `block_on` is polled between any two tasks, and none waits behind a marker.
        builder.event_interval(1).global_queue_interval(1);
        builder.on_thread_start(move || home.check(|| "began for `spawn_blocking`".into()));
        builder.on_thread_unpark(move || {
            // A needless wake-up would keep the clock from advancing.
            let moved = lock(&waiting).take_if(|(began, _)| *began != Instant::now());
            moved.into_iter().for_each(|(_, waker)| waker.wake());
        });
        #[cfg(tokio_unstable)]
        builder.rng_seed(tokio::runtime::RngSeed::from_bytes(&seed.to_le_bytes()));
        #[cfg(not(tokio_unstable))]
        let _ = seed;
        let runtime = builder.build()?;
        let handle = runtime.handle().clone();
        let start = {
            let _entered = handle.enter();
            Instant::now()
        };
        Ok(Self {
            runtime: Mutex::new(Some(runtime)),
            handle,
            origin: (start, now),
            seeker,
            times: Mutex::new(Times {
                ran: now,
                swept: None,
            }),
            driver: AtomicWaker::new(),
        })
    }

    /// Drops its tasks.
    pub(crate) fn shut_down(&self) {
        let runtime = lock(&self.runtime).take();
        runtime.into_iter().for_each(Runtime::shutdown_background);
    }

    fn instant(&self, time: Nanos) -> Instant {
        self.origin.0 + Duration::from_nanos(time - self.origin.1)
    }

    fn last_tick(&self, time: Nanos) -> Nanos {
        time - (time - self.origin.1) % TICK
    }

    /// The runtime must be entered.
    fn set_clock(&self, now: Nanos) {
        let behind = self.instant(now) - Instant::now();
        if !behind.is_zero() {
            // It moves the clock when it is first polled, and then only yields.
            tokio::time::advance(behind).now_or_never();
        }
    }

    /// Runs code that is no task of tokio's as though it were one.
    pub(crate) fn enter<T>(&self, now: Nanos, act: impl FnOnce() -> T) -> T {
        lock(&self.times).ran = now;
        let act = || {
            self.set_clock(now);
            act()
        };
        if Handle::try_current().is_ok() {
            let _entered = self.handle.enter();
            return act();
        }
        // Unlike `enter`, this has `select!` draw from the runtime's own seed. It cannot be nested.
        self.handle.block_on(async { act() })
    }

    /// Fires the timers that are due, polls once each task that is ready, and says whether there was any.
    pub(crate) fn sweep(&self, now: Nanos) -> bool {
        let has_run = lock(&self.runtime).as_ref().is_some_and(|runtime| {
            runtime.block_on(async {
                self.set_clock(now);
                // Timers fire only after a task has run, so theirs are behind the first marker.
                has_task_ahead().await || has_task_ahead().await
            })
        });
        let mut times = lock(&self.times);
        times.swept = Some(now);
        if has_run {
            times.ran = now;
        }
        has_run
    }

    /// Whether a task has been woken or spawned since the last sweep.
    pub(crate) fn has_new_work(&self) -> bool {
        self.handle.metrics().global_queue_depth() > 0
    }

    pub(crate) fn last_ran(&self) -> Nanos {
        lock(&self.times).ran
    }

    /// Whether no timer can have come due since the last sweep, as a seek needs.
    pub(crate) fn is_swept(&self, now: Nanos) -> bool {
        (lock(&self.times).swept).is_some_and(|swept| swept >= self.last_tick(now))
    }

    /// When to look for due timers, for as long as it is not the runtime that seeks.
    pub(crate) fn next_sweep(&self) -> Nanos {
        let Times { ran, swept } = *lock(&self.times);
        swept.map_or(0, |swept| {
            let slack = (swept.saturating_sub(ran) / SLACK).max(TICK);
            self.last_tick(swept.saturating_add(slack))
        })
    }

    /// Gives a time after `now` and up to `limit`, before which no timer is due. The simulator's clock
    /// must then go there, since tokio's may have, and cannot go back.
    pub(crate) fn seek(&self, now: Nanos, limit: Nanos) -> Nanos {
        let next_tick = self.last_tick(now).saturating_add(TICK);
        // From between two ticks, some versions of tokio would advance past a timer.
        if limit <= next_tick || self.last_tick(now) != now {
            return limit.min(next_tick);
        }
        let bound = self.last_tick(limit.min(now.saturating_add(LONGEST_SEEK)));
        let runtime = lock(&self.runtime);
        let Some(runtime) = runtime.as_ref() else {
            return limit;
        };
        lock(&self.times).swept = None;
        runtime.block_on(async {
            self.set_clock(now);
            let began = Instant::now();
            let mut bound = pin!(tokio::time::sleep_until(self.instant(bound)));
            poll_fn(|cx| {
                if Instant::now() != began || bound.as_mut().poll(cx).is_ready() {
                    return Poll::Ready(());
                }
                *lock(&self.seeker) = Some((began, cx.waker().clone()));
                Poll::Pending
            })
            .await;
            now + nanos(Instant::now() - began)
        })
    }
}

/// Spawns a marker, waits for it to run, and says whether another task ran first.
async fn has_task_ahead() -> bool {
    let (marker, mut turns) = (tokio::spawn(async {}), 0);
    poll_fn(|cx| {
        if marker.is_finished() {
            return Poll::Ready(turns > 1);
        }
        turns += 1;
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}
