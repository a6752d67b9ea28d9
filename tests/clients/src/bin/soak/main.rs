//! The soak test behind `cargo xtask soak`: one client, for any [`Platform`].
//!
//! It runs in rounds. In each, many lanes dial the reference peer at once, and a seed decides what
//! both ends of each dial do. Between rounds everything is closed, so whatever is still held has
//! leaked. Every wait of the test's own is timed by the peer, which owes nothing to the backend.
//!
//! On a bad network the dials are substreams of WebRTC and WebTransport connections. Half of those
//! last for the whole run, and the others for a round.

#![cfg_attr(target_family = "wasm", no_main)]

mod carrier;
mod client;
mod dial;
mod fault;
mod gauge;
#[cfg(not(target_family = "wasm"))]
mod libp2p;
#[cfg(not(target_family = "wasm"))]
mod native;
mod plan;
mod verdict;
#[cfg(target_family = "wasm")]
mod wasm;

use std::{
    cell::RefCell, collections::BTreeMap, error::Error, ops::Range, pin::pin, time::Duration,
};

use futures::{TryStreamExt, future, stream};
use platform_core::Platform;
use platform_peer::Control;

use carrier::{Carrier, Harm};
use dial::Dial;
use fault::Fault;
use gauge::{Gauge, Gauges};
use plan::Plan;
use verdict::Totals;

/// Why a run failed, for people.
type Failure = Box<dyn Error + Send + Sync>;

/// The first round warms the caches, so growth shows from the second.
const FEWEST_ROUNDS: u64 = 2;
/// With more than one, dials begin while others are in every stage.
const DIALS_PER_LANE: u64 = 2;
/// A closed connection keeps its port for a minute, so a faster pace would run out of ports.
const TIME_PER_DIAL: Duration = Duration::from_millis(4);
/// Dials at once on each connection of a bad network.
const LANES_PER_CARRIER: u64 = 8;
const DIALS_PER_CARRIER: u64 = 40;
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
    #[serde(default)]
    bad_network: bool,
    /// Takes the place of the rounds.
    #[cfg(not(target_family = "wasm"))]
    libp2p: Option<libp2p::Job>,
}

#[cfg(not(target_family = "wasm"))]
fn main() -> anyhow::Result<()> {
    native::main()
}

/// Soaks `platform` as the JSON in `settings` says, and stops at the first failure.
///
/// `measure` reads what the process holds. Wakers are counted here.
async fn run(
    platform: impl Platform,
    control: Control,
    settings: &str,
    measure: impl Fn() -> Vec<Gauge>,
    print: impl Fn(&str),
) -> Result<(), Failure> {
    let settings: Settings = serde_json::from_str(settings)?;
    #[cfg(not(target_family = "wasm"))]
    if let Some(job) = &settings.libp2p {
        let size = (settings.seed, settings.connections);
        print(&job.run((&platform, &control), size, measure).await?);
        return Ok(());
    }
    let soak = Soak {
        platform,
        control,
        settings,
        running: RefCell::default(),
        totals: RefCell::default(),
        harm: RefCell::default(),
    };
    let mut gauges = Gauges::start(&soak.platform, &soak.control, measure).await;
    if !soak.settings.bad_network {
        let lanes = u64::from(soak.settings.connections);
        let round = async |numbers| soak.dials(numbers, lanes, &[]).await;
        let dials = lanes * DIALS_PER_LANE;
        return soak.rounds(&mut gauges, dials, round, print).await;
    }

    let count = u64::from(soak.settings.connections);
    let kept = count.div_ceil(2);
    let standing = soak.watched(soak.connect(0..kept)).await?;
    gauges.allow_what_is_open().await;
    let round = async |numbers: Range<u64>| {
        let first = numbers.start / DIALS_PER_CARRIER;
        let passing = soak.connect(first + kept..first + count).await?;
        let all: Vec<_> = standing.iter().chain(&passing).collect();
        soak.dials(numbers, count * LANES_PER_CARRIER, &all).await?;
        soak.hang_up(passing).await
    };
    let dials = count * DIALS_PER_CARRIER;
    soak.rounds(&mut gauges, dials, round, &print).await?;
    soak.watched(soak.hang_up(standing)).await?;
    gauges.allow_nothing_open();
    let held = gauges.rest(soak.settings.fault).await?;
    let harm = soak.harm.borrow().checked()?;
    print(&format!("{harm}; with nothing open: {held}"));
    Ok(())
}

struct Soak<P> {
    platform: P,
    control: Control,
    settings: Settings,
    running: RefCell<BTreeMap<u64, Dial>>,
    totals: RefCell<Totals>,
    harm: RefCell<Harm>,
}

impl<P: Platform> Soak<P> {
    /// Runs rounds of so many `dials` until the time is up. `run` is given their numbers.
    async fn rounds(
        &self,
        gauges: &mut Gauges<'_, P, impl Fn() -> Vec<Gauge>>,
        dials: u64,
        run: impl AsyncFn(Range<u64>) -> Result<(), Failure>,
        print: impl Fn(&str),
    ) -> Result<(), Failure> {
        let now = async || self.control.sleep(Duration::ZERO).await.map(|t| t.uptime);
        let start = now().await?;
        let mut report_at = Duration::ZERO;
        for round in 1.. {
            let numbers = (round - 1) * dials..round * dials;
            self.watched(run(numbers)).await?;
            let held = gauges.rest(self.settings.fault).await?;

            let elapsed = now().await? - start;
            let is_last = round >= FEWEST_ROUNDS && elapsed.as_secs() >= self.settings.seconds;
            if is_last || elapsed >= report_at {
                report_at += REPORT_EVERY;
                let (seconds, totals) = (elapsed.as_secs(), self.totals.borrow());
                print(&format!("{seconds} s: {totals}; at rest: {held}"));
            }
            if is_last {
                break;
            }
            let due = TIME_PER_DIAL * u32::try_from(round * dials)?;
            self.control.sleep(due.saturating_sub(elapsed)).await?;
        }
        Ok(())
    }

    async fn connect(&self, numbers: Range<u64>) -> Result<Vec<Carrier<P>>, Failure> {
        let dial =
            |number| Carrier::dial(&self.platform, &self.control, self.settings.seed, number);
        future::try_join_all(numbers.map(dial)).await
    }

    async fn hang_up(&self, carriers: Vec<Carrier<P>>) -> Result<(), Failure> {
        for counters in future::try_join_all(carriers.iter().map(Carrier::prove)).await? {
            self.harm.borrow_mut().add(counters);
        }
        Ok(())
    }

    /// With no `carriers`, each dial is a connection of its own.
    async fn dials(
        &self,
        numbers: Range<u64>,
        lanes: u64,
        carriers: &[&Carrier<P>],
    ) -> Result<(), Failure> {
        let carrier = |number: u64| Some(carriers[(number as usize).checked_rem(carriers.len())?]);
        stream::iter(numbers.map(Ok))
            .try_for_each_concurrent(lanes as usize, |number| self.dial(number, carrier(number)))
            .await
    }

    async fn dial(&self, number: u64, carrier: Option<&Carrier<P>>) -> Result<(), Failure> {
        let (platform, control, settings) = (&self.platform, &self.control, &self.settings);
        let (seed, planned) = (settings.seed, settings.dial.unwrap_or(number));
        let dial = Dial::new(match carrier {
            Some(carrier) => Plan::of_substream(seed, planned, carrier.transport, carrier.buffers),
            None => Plan::new(seed, planned),
        });
        self.running.borrow_mut().insert(number, dial.clone());
        if let Some(fault) = settings.fault {
            fault.leak(platform, control).await?;
        }
        let outcome = match carrier {
            Some(on) => dial.run_on(on, platform, control, settings.fault).await,
            None => dial.run(platform, control, settings.fault).await,
        };
        outcome.map_err(|error| format!("{error}\n{dial}"))?;

        let mut running = self.running.borrow_mut();
        let open = running
            .values()
            .filter(|dial| dial.record().is_open)
            .count();
        self.totals.borrow_mut().add(&dial.record(), open);
        running.remove(&number);
        Ok(())
    }

    async fn watched<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let (work, watchdog) = (pin!(work), pin!(self.watch()));
        future::select(work, watchdog).await.factor_first().0
    }

    /// Fails once nothing moves. A round ends with its last dial, so one that hangs is enough.
    async fn watch<T>(&self) -> Result<T, Failure> {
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
