//! The simulator's figures. It fails if one misses its target.
//!
//! Usage: `cargo run --release -p bench --features sim --bin sim-bench`. It needs valgrind.

mod ours;
mod scaling;
mod theirs;

use std::{
    env,
    error::Error,
    process::ExitCode,
    time::{Duration, Instant},
};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const ROUNDS: usize = 7;
const PORT: u16 = 9000;
/// One way. It is turmoil's tick, so that none of its ticks is idle.
const DELAY: Duration = Duration::from_millis(1);
const MINUTE: Duration = Duration::from_secs(60);

/// Clients that each send a message to one server, and check its echo, again and again.
#[derive(Clone, Copy)]
struct Work {
    hosts: u32,
    connections_per_host: u32,
    /// On each connection.
    exchanges: u32,
    pause: Duration,
}

impl Work {
    fn connections(self) -> u32 {
        self.hosts * self.connections_per_host
    }
}

type Message = [u8; 64];

fn message(exchange: u32) -> Message {
    [exchange as u8; _]
}

fn seconds(simulate: fn(Work) -> Outcome, work: Work) -> Outcome<f64> {
    let start = Instant::now();
    simulate(work)?;
    Ok(start.elapsed().as_secs_f64())
}

/// The medians of what each round gives. A round times both sides of a ratio, so both meet one load.
fn medians<const N: usize>(mut round: impl FnMut() -> Outcome<[f64; N]>) -> Outcome<[f64; N]> {
    let mut rounds = (0..ROUNDS).map(|_| round()).collect::<Outcome<Vec<_>>>()?;
    Ok(std::array::from_fn(|column| {
        rounds.sort_by(|a, b| a[column].total_cmp(&b[column]));
        rounds[ROUNDS / 2][column]
    }))
}

fn report(is_met: bool, line: String) -> bool {
    println!("{} {line}", if is_met { "ok    " } else { "MISSED" });
    is_met
}

fn once_a_minute(hosts: u32, exchanges: u32) -> Work {
    Work {
        hosts,
        connections_per_host: 1,
        exchanges,
        pause: MINUTE,
    }
}

fn a_day() -> Outcome<bool> {
    let [time] = medians(|| Ok([seconds(ours::simulate, once_a_minute(100, 1440))?]))?;
    let line = format!("a day of 100 connections: {time:.3} s (target: under 1)");
    Ok(report(time < 1.0, line))
}

fn against_turmoil(hosts: u32, connections_per_host: u32) -> Outcome<bool> {
    let work = Work {
        hosts,
        connections_per_host,
        exchanges: 50_000 / (hosts * connections_per_host),
        pause: Duration::ZERO,
    };
    let total = f64::from(work.connections() * work.exchanges);
    let [ours, theirs, ratio] = medians(|| {
        let (ours, theirs) = (
            seconds(ours::simulate, work)?,
            seconds(theirs::simulate, work)?,
        );
        Ok([total / ours, total / theirs, theirs / ours])
    })?;
    let line = format!(
        "exchanges a second, {hosts} hosts with {connections_per_host} connections each: \
         {ours:.0}, turmoil {theirs:.0}, {ratio:.2} times (target: at least 2)"
    );
    Ok(report(ratio >= 2.0, line))
}

fn peak_heap(work: Work) -> Outcome<f64> {
    let mut outcome = Ok(());
    let counts = allocation_counter::measure(|| outcome = ours::simulate(work));
    outcome.map(|()| counts.bytes_max as f64)
}

fn memory(hosts: u32) -> Outcome<bool> {
    let (few, many) = (once_a_minute(hosts, 240), once_a_minute(10 * hosts, 240));
    let (small, large) = (peak_heap(few)?, peak_heap(many)?);
    let (memory, each) = (large / small, large / f64::from(many.hosts));
    let line = format!(
        "from {hosts} hosts to {}: {memory:.1} times the memory, \
         {each:.0} bytes a host (target: at most 12 times)",
        many.hosts
    );
    Ok(report(memory <= 12.0, line))
}

fn main() -> Outcome<ExitCode> {
    if cfg!(debug_assertions) {
        return Err("the figures are for a release build: add --release".into());
    }
    if let [flag, kind, hosts] = &env::args().skip(1).collect::<Vec<_>>()[..]
        && flag == scaling::COUNTED
    {
        scaling::simulate(kind, hosts.parse()?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut met = vec![
        a_day()?,
        against_turmoil(1, 1)?,
        against_turmoil(1, 100)?,
        against_turmoil(10, 10)?,
        memory(10)?,
        memory(100)?,
    ];
    for (kind, _) in scaling::KINDS {
        met.push(scaling::measure(kind)?);
    }
    Ok(ExitCode::from(u8::from(met.contains(&false))))
}
