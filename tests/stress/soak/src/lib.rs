//! The soak test behind `cargo xtask soak`: one client, for any [`Platform`].
//!
//! It runs in rounds. In each, many lanes dial the reference peer at once, and a seed decides what
//! both ends of each dial do. Between rounds everything is closed, so whatever is still held has
//! leaked. Every wait of the test's own is timed by the peer, which owes nothing to the backend.

mod client;
mod dial;
mod fault;
mod gauge;
mod plan;
mod verdict;

use std::{cell::RefCell, collections::BTreeMap, error::Error, pin::pin, time::Duration};

use futures::{TryStreamExt, future, stream};
use platform_core::Platform;
use platform_peer::Control;

use dial::Dial;
use fault::Fault;
pub use gauge::Gauge;
use gauge::Gauges;
use plan::Plan;
use verdict::Totals;

/// Why a run failed, for people.
pub type Failure = Box<dyn Error + Send + Sync>;

/// The first round warms the caches, so growth shows from the second.
const FEWEST_ROUNDS: u64 = 2;
/// With more than one, dials begin while others are in every stage.
const DIALS_PER_LANE: u64 = 2;
/// A closed connection keeps its port for a minute, so a faster pace would run out of ports.
const TIME_PER_DIAL: Duration = Duration::from_millis(4);
const REPORT_EVERY: Duration = Duration::from_secs(30);

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    seed: u64,
    seconds: u64,
    connections: u16,
    /// Every dial follows the plan of the one with this number.
    dial: Option<u64>,
    fault: Option<Fault>,
}

/// Soaks `platform` as the JSON in `settings` says, and stops at the first failure.
///
/// `measure` reads what the process holds. Wakers are counted here.
pub async fn run(
    platform: impl Platform,
    control: Control,
    settings: &str,
    measure: impl Fn() -> Vec<Gauge>,
    print: impl Fn(&str),
) -> Result<(), Failure> {
    let soak = Soak {
        platform,
        control,
        settings: serde_json::from_str(settings)?,
        running: RefCell::default(),
        totals: RefCell::default(),
    };
    let now = async || soak.control.sleep(Duration::ZERO).await.map(|t| t.uptime);
    let mut gauges = Gauges::start(&soak.platform, &soak.control, measure).await;
    let dials = u64::from(soak.settings.connections) * DIALS_PER_LANE;
    let start = now().await?;
    let mut report_at = Duration::ZERO;
    for round in 1.. {
        let work = pin!(soak.round((round - 1) * dials..round * dials));
        let watchdog = pin!(soak.watch());
        future::select(work, watchdog).await.factor_first().0?;
        let held = gauges.rest(soak.settings.fault).await?;

        let elapsed = now().await? - start;
        let is_last = round >= FEWEST_ROUNDS && elapsed.as_secs() >= soak.settings.seconds;
        if is_last || elapsed >= report_at {
            report_at += REPORT_EVERY;
            let (seconds, totals) = (elapsed.as_secs(), soak.totals.borrow());
            print(&format!("{seconds} s: {totals}; at rest: {held}"));
        }
        if is_last {
            break;
        }
        let due = TIME_PER_DIAL * u32::try_from(round * dials)?;
        soak.control.sleep(due.saturating_sub(elapsed)).await?;
    }
    Ok(())
}

struct Soak<P> {
    platform: P,
    control: Control,
    settings: Settings,
    running: RefCell<BTreeMap<u64, Dial>>,
    totals: RefCell<Totals>,
}

impl<P: Platform> Soak<P> {
    async fn round(&self, numbers: std::ops::Range<u64>) -> Result<(), Failure> {
        let lanes = usize::from(self.settings.connections);
        stream::iter(numbers.map(Ok))
            .try_for_each_concurrent(lanes, |number| self.dial(number))
            .await
    }

    async fn dial(&self, number: u64) -> Result<(), Failure> {
        let settings = &self.settings;
        let dial = Dial::new(Plan::new(settings.seed, settings.dial.unwrap_or(number)));
        self.running.borrow_mut().insert(number, dial.clone());
        let outcome = dial.run(&self.platform, &self.control, settings.fault);
        outcome.await.map_err(|error| format!("{error}\n{dial}"))?;

        let mut running = self.running.borrow_mut();
        let open = running
            .values()
            .filter(|dial| dial.record().is_open)
            .count();
        self.totals.borrow_mut().add(&dial.record(), open);
        running.remove(&number);
        Ok(())
    }

    /// Fails once nothing moves. A round ends with its last dial, so one that hangs is enough.
    async fn watch(&self) -> Result<(), Failure> {
        let patience = match self.settings.fault {
            Some(Fault::LosesWakeUps) => 1,
            _ => 60,
        };
        let progress = || {
            let running = self.running.borrow();
            let records = running.values().map(Dial::record);
            let bytes: u64 = records.map(|record| record.sent + record.received).sum();
            (self.totals.borrow().dials, bytes)
        };
        // Counted, not read from a clock, so that a pause of the whole machine is no hang.
        let mut quiet_seconds = 0;
        while quiet_seconds < patience {
            let before = progress();
            self.control.sleep(Duration::from_secs(1)).await?;
            quiet_seconds = if progress() == before {
                quiet_seconds + 1
            } else {
                0
            };
        }
        let running = self.running.borrow();
        let examples: Vec<_> = running.values().take(3).map(Dial::to_string).collect();
        let (count, examples) = (running.len(), examples.join("\n"));
        Err(format!("hang: {count} dials have not moved for {patience} s\n{examples}").into())
    }
}
