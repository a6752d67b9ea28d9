//! What many connections cost, to make and to keep.

use std::{
    pin::pin,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use async_io::Timer;
use bench::{Client, Load, Work};
use futures::{
    StreamExt,
    future::{Either, select},
    stream::FuturesUnordered,
};

use crate::{
    clients::{Clients, Job},
    plan::{Kind, SMALL},
    server::Order,
    system,
};

const REST: Duration = Duration::from_millis(500);

struct Crowd<'a> {
    name: &'a str,
    client: &'a str,
    count: usize,
    /// What each connection first moves each way, in one piece.
    burst: usize,
}

/// Only ours is held to a target, so the other clients have one round.
pub(crate) fn measure(order: &Order, rounds: usize) -> Result<()> {
    for round in 0..rounds {
        let clients = order.row.clients.iter();
        for client in clients.filter(|client| round == 0 || client.starts_with("ours")) {
            let status = Command::new(std::env::current_exe()?)
                .args(["idle", &serde_json::to_string(order)?, client])
                .status()?;
            ensure!(status.success(), "{client} failed");
        }
    }
    Ok(())
}

pub(crate) fn measure_one(order: &Order, client: &str) -> Result<()> {
    let (name, Kind::Crowd { count, burst }) = (&order.row.name, order.row.kind) else {
        bail!("the row has no idle connections");
    };
    let crowd = Crowd {
        name,
        client,
        count,
        burst,
    };
    Clients::new(&order.certificate)?.run(client, &order.address()?, &crowd)
}

impl Crowd<'_> {
    async fn use_once(&self, mut client: impl Client) -> Result<impl Client> {
        let bursts = [Work::Upload, Work::Download].map(|work| Load::new(work, self.burst, 1));
        let bursts = bursts.into_iter().filter(|_| self.burst > 0);
        for load in bursts.chain([Load::new(Work::RoundTrips, SMALL, 1)]) {
            load.announce(&mut client).await?;
            load.run(&mut client).await?;
        }
        Ok(client)
    }
}

/// Memory that moved to a lingering task would not be counted as freed.
struct Aborting<C: Client>(C);

impl<C: Client> Aborting<C> {
    fn wait(&mut self) -> impl Future<Output = Result<()>> {
        self.0.receive(1)
    }
}

impl<C: Client> Drop for Aborting<C> {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Job for &Crowd<'_> {
    type Output = ();

    /// Each connection has a future of its own that waits to read, and that counts as its memory.
    async fn run<C: Client>(self, dial: impl AsyncFn() -> Result<C>) -> Result<()> {
        // What the process needs once is not the cost of a connection.
        let _first = self.use_once(dial().await?).await?;
        let (memory, threads) = (system::resident_kib()?, system::threads()?);

        let start = Instant::now();
        let mut waiting = FuturesUnordered::new();
        for _ in 0..self.count {
            let mut client = Aborting(self.use_once(dial().await?).await?);
            waiting.push(async move { client.wait().await });
            ensure!(futures::poll!(waiting.next()).is_pending(), "a wait ended");
        }
        let micros = start.elapsed().as_secs_f64() * 1e6;

        let mut cpu = Duration::ZERO;
        // The first rest lets every wait settle.
        for rest in [REST / 5, REST] {
            let before = system::cpu_time();
            if let Either::Left(_) = select(waiting.next(), pin!(Timer::after(rest))).await {
                bail!("an idle connection's wait ended");
            }
            cpu = system::cpu_time() - before;
        }

        let (Crowd { name, client, .. }, count) = (self, self.count as f64);
        let mut figures = vec![
            ("KiB each", (system::resident_kib()? - memory) / count),
            ("µs each to dial and use", micros / count),
            ("threads added", system::threads()? - threads),
            ("% of a core while idle", 100.0 * cpu.div_duration_f64(REST)),
        ];
        if self.burst > 0 {
            // The allocator keeps much of what a burst has freed, so count what a drop frees.
            let freed = -allocation_counter::measure(|| drop(waiting)).bytes_current;
            figures = vec![("KiB of heap each", freed as f64 / 1024.0 / count)];
        }
        for (unit, figure) in figures {
            println!("{name} ({unit})\t{client}\t{figure}");
        }
        Ok(())
    }
}
