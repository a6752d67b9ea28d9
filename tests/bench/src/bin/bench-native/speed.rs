//! Throughput, round trips and allocations.

use std::time::Instant;

use anyhow::{Context, Result};
use bench::{Client, Load, Work};

use crate::{
    clients::{Clients, Job},
    plan::SMALL,
    server::Order,
    system,
};

impl Job for Load {
    /// Seconds on the clock, and of CPU.
    type Output = (f64, f64);

    async fn run<C: Client>(self, dial: impl AsyncFn() -> Result<C>) -> Result<(f64, f64)> {
        let mut client = dial().await?;
        self.announce(&mut client).await?;
        let (start, cpu) = (Instant::now(), system::cpu_time());
        Load::run(self, &mut client).await?;
        let cpu = system::cpu_time() - cpu;
        Ok((start.elapsed().as_secs_f64(), cpu.as_secs_f64()))
    }
}

pub(crate) fn measure(order: &Order, load: Load, rounds: usize) -> Result<()> {
    let (clients, address) = (Clients::new(&order.certificate)?, order.address()?);
    let (name, mut names) = (&order.row.name, order.row.clients.clone());
    let mib = load.bytes as f64 / f64::from(1 << 20);
    // Round 0 warms up.
    for round in usize::from(order.row.rounds.is_some())..=rounds {
        fastrand::shuffle(&mut names);
        for client in &names {
            let timed = clients.run(client, &address, load);
            let (seconds, cpu) = timed.with_context(|| client.clone())?;
            let trips = (load.bytes / load.piece) as f64 / seconds;
            let (speed, cpu) = (mib / seconds, cpu * 1024.0 / mib);
            match load.work {
                _ if round == 0 => {}
                Work::RoundTrips => println!("{name} (1/s)\t{client}\t{trips}"),
                _ => println!("{name} (MiB/s)\t{client}\t{speed}\t{cpu}"),
            }
        }
    }
    Ok(())
}

/// The difference between a long run and a short one leaves out the dial and the first trips.
pub(crate) fn allocations(order: &Order) -> Result<()> {
    let (clients, address) = (Clients::new(&order.certificate)?, order.address()?);
    for client in &order.row.clients {
        let count = |trips| {
            let mut outcome = Ok((0.0, 0.0));
            let counted = allocation_counter::measure(|| {
                outcome = clients.run(client, &address, Load::new(Work::RoundTrips, SMALL, trips));
            });
            outcome.map(|_| counted.count_total as f64)
        };
        count(100)?;
        let each = (count(1100)? - count(100)?) / 1000.0;
        println!("{} (per round trip)\t{client}\t{each}", order.row.name);
    }
    Ok(())
}
