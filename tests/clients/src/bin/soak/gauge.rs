//! What the process holds between rounds, and whether that grows.

use std::{
    alloc::System,
    future::poll_fn,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    task::{Context, Wake, Waker},
    time::Duration,
};

use futures::task::AtomicWaker;
use platform_core::Platform;
use platform_peer::Control;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

use crate::{Failure, fault::Fault};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

static WAKERS: AtomicU64 = AtomicU64::new(0);

/// A reading of one thing that the process holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gauge {
    name: &'static str,
    value: u64,
    slack: Option<u64>,
}

impl Gauge {
    /// A count that must return to what it was before the first dial.
    pub(crate) fn count(name: &'static str, value: u64) -> Self {
        let slack = None;
        Self { name, value, slack }
    }

    /// A size that may stand `slack` above what it was after the first round, however long the run.
    pub(crate) fn size(name: &'static str, value: u64, slack: u64) -> Self {
        let slack = Some(slack);
        Self { name, value, slack }
    }

    /// The size of the Rust heap.
    pub(crate) fn heap(slack_kib: u64) -> Self {
        let stats = HEAP.stats();
        // The sums wrap in wasm.
        let bytes = stats.bytes_allocated.wrapping_sub(stats.bytes_deallocated);
        Self::size("Rust heap KiB", bytes as u64 >> 10, slack_kib)
    }
}

pub(crate) struct Gauges<'a, P, M> {
    platform: &'a P,
    control: &'a Control,
    measure: M,
    before: Vec<Gauge>,
    /// Stands in for `before` while connections are meant to stay open.
    while_open: Option<Vec<Gauge>>,
    warm: Option<Vec<Gauge>>,
}

impl<'a, P: Platform, M: Fn() -> Vec<Gauge>> Gauges<'a, P, M> {
    pub(crate) async fn start(platform: &'a P, control: &'a Control, measure: M) -> Self {
        let mut gauges = Self {
            platform,
            control,
            measure,
            before: Vec::new(),
            while_open: None,
            warm: None,
        };
        gauges.before = gauges.read().await;
        gauges
    }

    /// Takes the present counts for those at rest.
    pub(crate) async fn allow_what_is_open(&mut self) {
        self.while_open = Some(self.read().await);
    }

    pub(crate) fn allow_nothing_open(&mut self) {
        self.while_open = None;
    }

    async fn read(&self) -> Vec<Gauge> {
        // Runtimes start their reactor, and sweep up what was dropped, only when it has work.
        self.platform.sleep(Duration::from_millis(20)).await;
        let mut gauges = vec![Gauge::count("wakers", WAKERS.load(Relaxed))];
        gauges.extend((self.measure)());
        gauges
    }

    /// Waits for what is still closing, and gives the readings unless one stays too high.
    pub(crate) async fn rest(&mut self, fault: Option<Fault>) -> Result<String, Failure> {
        let mut tries = if fault.is_some() { 5 } else { 600 };
        loop {
            let gauges = self.read().await;
            let growth = self.growth(&gauges);
            if growth.is_empty() {
                let readings: Vec<_> = (gauges.iter())
                    .map(|gauge| format!("{} {}", gauge.name, gauge.value))
                    .collect();
                self.warm.get_or_insert(gauges);
                return Ok(readings.join(", "));
            }
            tries -= 1;
            if tries == 0 {
                return Err(growth.join("; ").into());
            }
            self.control.sleep(Duration::from_millis(100)).await?;
        }
    }

    fn growth(&self, gauges: &[Gauge]) -> Vec<String> {
        let grown = |(index, Gauge { name, value, slack }): (usize, &Gauge)| {
            let base = match slack {
                None => self.while_open.as_ref().unwrap_or(&self.before)[index].value,
                Some(_) => self.warm.as_ref()?[index].value,
            };
            (*value > base + slack.unwrap_or(0))
                .then(|| format!("growth in {name}, from {base} to {value}"))
        };
        gauges.iter().enumerate().filter_map(grown).collect()
    }
}

/// Runs `task` with a waker that is counted until its last clone is gone.
///
/// Native runtimes do not count their timers, but one that outlives its task still holds this.
pub(crate) async fn with_counted_waker<F: Future>(task: F) -> F::Output {
    WAKERS.fetch_add(1, Relaxed);
    let relay = Arc::new(Relay(AtomicWaker::new()));
    let waker = Waker::from(relay.clone());
    let mut task = pin!(task);
    poll_fn(|cx| {
        relay.0.register(cx.waker());
        task.as_mut().poll(&mut Context::from_waker(&waker))
    })
    .await
}

struct Relay(AtomicWaker);

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.0.wake();
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        WAKERS.fetch_sub(1, Relaxed);
    }
}
