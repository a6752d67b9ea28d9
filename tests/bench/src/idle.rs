//! What many connections cost, to make and to keep.

use std::{
    pin::pin,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use async_io::Timer;
use bench::{Client, SMALL, Work};
use futures::{
    StreamExt,
    future::{Either, select},
    stream::FuturesUnordered,
};

use crate::{
    clients::{Clients, Job},
    server::Addresses,
    system,
};

/// Each way, so 10 MiB in all.
const BURST: usize = 5 << 20;
const REST: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub(crate) struct Crowd {
    name: String,
    transport: String,
    client: String,
    count: usize,
    /// What each connection first moves each way.
    burst: usize,
}

pub(crate) fn measure(server: &Addresses, rounds: usize, only: &str) -> Result<()> {
    let plan: [(&str, &[&str], usize, usize, usize); 4] = [
        ("1,000 connections", &["ours"], 1000, 0, rounds),
        ("10,000 connections", &["ours"], 10_000, 0, rounds),
        (
            "1,000 connections",
            &["bare", "adapter", "DefaultPlatform"],
            1000,
            0,
            1,
        ),
        (
            "connections after a burst",
            &["ours", "DefaultPlatform"],
            1000,
            BURST,
            1,
        ),
    ];
    for transport in ["tcp", "ws"] {
        for round in 0..rounds {
            for (name, clients, count, burst, _) in plan.iter().filter(|row| round < row.4) {
                let name = format!("{transport} {name}");
                for client in clients.iter().filter(|_| name.contains(only)) {
                    eprintln!("measuring {name}: {client}");
                    let status = Command::new(std::env::current_exe()?)
                        .args([
                            "idle",
                            &serde_json::to_string(server)?,
                            &name,
                            transport,
                            client,
                        ])
                        .args([count.to_string(), burst.to_string()])
                        .status()?;
                    ensure!(status.success(), "{name} failed");
                }
            }
        }
    }
    Ok(())
}

impl Crowd {
    pub(crate) fn measure(self, server: &Addresses) -> Result<()> {
        let address = server.get(&format!("{} crowd", self.transport), Work::RoundTrips)?;
        Clients::new(&server.certificate)?.run(&self.client, &address, &self)
    }

    async fn use_once(&self, mut client: impl Client) -> Result<impl Client> {
        let bursts = [(Work::Upload, self.burst), (Work::Download, self.burst)];
        let bursts = bursts.into_iter().filter(|_| self.burst > 0);
        for (work, bytes) in bursts.chain([(Work::RoundTrips, SMALL)]) {
            work.announce(&mut client, bytes).await?;
            work.run(&mut client, bytes).await?;
        }
        Ok(client)
    }
}

impl Job for &Crowd {
    type Output = ();

    /// Each connection has a future of its own that waits to read, and that counts as its memory.
    async fn run<C: Client>(self, dial: impl AsyncFn() -> Result<C>) -> Result<()> {
        // What the process needs once is not the cost of a connection.
        let _first = self.use_once(dial().await?).await?;
        let (memory, threads) = (system::resident_kib()?, system::threads()?);

        let start = Instant::now();
        let mut waiting = FuturesUnordered::new();
        for _ in 0..self.count {
            let mut client = self.use_once(dial().await?).await?;
            waiting.push(async move { client.receive(1).await });
            ensure!(futures::poll!(waiting.next()).is_pending(), "a wait ended");
        }
        let micros = start.elapsed().as_secs_f64() * 1e6;

        let mut cpu = Duration::ZERO;
        // The first rest lets every wait settle.
        for _ in 0..2 {
            let before = system::cpu_time();
            if let Either::Left(_) = select(waiting.next(), pin!(Timer::after(REST))).await {
                bail!("an idle connection's wait ended");
            }
            cpu = system::cpu_time() - before;
        }

        let (Crowd { name, client, .. }, count) = (self, self.count as f64);
        let mut figures = vec![("KiB each", (system::resident_kib()? - memory) / count)];
        if self.burst == 0 {
            figures.extend([
                ("µs each to dial and use", micros / count),
                ("threads added", system::threads()? - threads),
                ("% of a core while idle", 100.0 * cpu.div_duration_f64(REST)),
            ]);
        }
        for (unit, figure) in figures {
            println!("{name} ({unit})\t{client}\t{figure}");
        }
        Ok(())
    }
}
