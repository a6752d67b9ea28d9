//! Throughput, round trips and allocations.

use std::time::Instant;

use anyhow::{Context, Result};
use bench::{Client, SMALL, Work};

use crate::{
    clients::{Clients, Job},
    server::{Addresses, WEBRTC_BYTES},
    system,
};

const MIB: usize = 1 << 20;
const TRIPS: usize = 4000 * SMALL;
const TCP: &[&str] = &[
    "ours",
    "bare",
    "ours on tokio",
    "bare tokio",
    "adapter",
    "DefaultPlatform",
];
const WS: &[&str] = &["ours", "bare", "adapter", "DefaultPlatform"];
const TWO: &[&str] = &["ours", "bare"];

/// Each is sized to take a few tenths of a second.
const PLAN: &[(&str, Work, usize, &[&str])] = &[
    ("tcp", Work::Upload, 512 * MIB, TCP),
    ("tcp", Work::Download, 512 * MIB, TCP),
    ("tcp", Work::RoundTrips, TRIPS, TCP),
    ("tcp", Work::SmallSends, 4 * MIB, TCP.split_at(4).0),
    ("ws", Work::Upload, 256 * MIB, WS),
    ("ws", Work::Download, 256 * MIB, WS),
    ("ws", Work::RoundTrips, TRIPS, WS),
    ("wss", Work::Upload, 192 * MIB, TWO),
    ("wss", Work::Download, 192 * MIB, TWO),
    ("wss", Work::RoundTrips, TRIPS, TWO),
    ("webrtc", Work::Upload, WEBRTC_BYTES, TWO),
    ("webrtc", Work::Download, WEBRTC_BYTES, TWO),
];

struct Timed(Work, usize);

impl Job for Timed {
    /// Seconds on the clock, and of CPU.
    type Output = (f64, f64);

    async fn run<C: Client>(self, dial: impl AsyncFn() -> Result<C>) -> Result<(f64, f64)> {
        let (Self(work, bytes), mut client) = (self, dial().await?);
        work.announce(&mut client, bytes).await?;
        let (start, cpu) = (Instant::now(), system::cpu_time());
        work.run(&mut client, bytes).await?;
        let cpu = system::cpu_time() - cpu;
        Ok((start.elapsed().as_secs_f64(), cpu.as_secs_f64()))
    }
}

pub(crate) fn measure(server: &Addresses, rounds: usize, only: &str) -> Result<()> {
    let clients = Clients::new(&server.certificate)?;
    for &(transport, work, bytes, names) in PLAN {
        let name = format!("{transport} {}", work.name());
        if !name.contains(only) {
            continue;
        }
        eprintln!("measuring {name}");
        let address = server.get(transport, work)?;
        let mut names = names.to_vec();
        // Round 0 warms up.
        for round in 0..=rounds {
            fastrand::shuffle(&mut names);
            for client in &names {
                let timed = clients.run(client, &address, Timed(work, bytes));
                let (seconds, cpu) = timed.with_context(|| format!("{name}, {client}"))?;
                let mib = bytes as f64 / MIB as f64;
                match work {
                    _ if round == 0 => {}
                    Work::RoundTrips => println!(
                        "{name} (1/s)\t{client}\t{}",
                        (bytes / SMALL) as f64 / seconds
                    ),
                    _ => println!(
                        "{name} (MiB/s)\t{client}\t{}\t{}",
                        mib / seconds,
                        cpu * 1024.0 / mib
                    ),
                }
            }
        }
    }
    allocations(&clients, server, only)
}

/// The difference between a long run and a short one leaves out the dial and the first trips.
fn allocations(clients: &Clients, server: &Addresses, only: &str) -> Result<()> {
    let name = "tcp allocations per round trip";
    let address = server.get("tcp", Work::RoundTrips)?;
    for client in TCP.iter().filter(|_| name.contains(only)) {
        let count = |trips| {
            let mut outcome = Ok((0.0, 0.0));
            let counted = allocation_counter::measure(|| {
                outcome = clients.run(client, &address, Timed(Work::RoundTrips, trips * SMALL));
            });
            outcome.map(|_| counted.count_total as f64)
        };
        count(100)?;
        println!(
            "{name}\t{client}\t{}",
            (count(1100)? - count(100)?) / 1000.0
        );
    }
    Ok(())
}
