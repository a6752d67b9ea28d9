//! What idle connections cost. Each turn needs a fresh process.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use async_io::Timer;
use bench::{
    Client, Load, Work,
    native::{Trial, cpu_time},
};
use futures::{
    Stream, StreamExt,
    future::{Either, select},
    stream::FuturesUnordered,
};

use crate::{clients::Job, memory};

/// What each connection does last.
pub(crate) const ROUND_TRIP: Load = Load::new(Work::RoundTrips, 64, 1);
/// For the last acknowledgements, and for every wait to settle.
const SETTLE: Duration = Duration::from_millis(500);
/// Two whole cycles of WebRTC's periodic checks. A shorter rest could miss them all.
const REST: Duration = Duration::from_secs(18);

enum Cost {
    /// KiB a connection, by the growth of resident memory.
    Resident,
    /// KiB a connection, by what a drop frees. The allocator keeps much of what a burst has freed,
    /// so resident memory would not tell.
    Heap,
    /// Percent of a core, for all connections.
    Cpu,
}

pub(crate) struct Idle {
    cost: Cost,
    connections: usize,
    /// What each connection first moves each way, in one piece.
    burst: usize,
}

impl Idle {
    pub(crate) fn of(trial: &Trial) -> Option<Self> {
        let cost = match &*trial.work {
            "idle-resident" => Cost::Resident,
            "idle-heap" => Cost::Heap,
            "idle-cpu" => Cost::Cpu,
            _ => return None,
        };
        Some(Self {
            cost,
            connections: trial.count,
            burst: trial.size,
        })
    }

    async fn use_once<C: Client>(&self, mut client: C) -> Result<C> {
        let bursts = [Work::Upload, Work::Download].map(|work| Load::new(work, self.burst, 1));
        let bursts = bursts.into_iter().filter(|_| self.burst > 0);
        for load in bursts.chain([ROUND_TRIP]) {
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

async fn rest(waiting: &mut (impl Stream + Unpin), time: Duration) -> Result<()> {
    if let Either::Left(_) = select(waiting.next(), Timer::after(time)).await {
        bail!("an idle connection's wait ended");
    }
    Ok(())
}

impl Job for Idle {
    /// Each connection has a future of its own that waits to read, and that counts as its memory.
    async fn run<C: Client>(self, dial: impl AsyncFn() -> Result<C>) -> Result<()> {
        // What the process needs once is not the cost of a connection. The rest's timer has a thread.
        let _first = self.use_once(dial().await?).await?;
        Timer::after(Duration::from_millis(1)).await;
        let resident = memory::resident_kib()?;

        let mut waiting = FuturesUnordered::new();
        for _ in 0..self.connections {
            let mut client = Aborting(self.use_once(dial().await?).await?);
            waiting.push(async move { client.wait().await });
            ensure!(futures::poll!(waiting.next()).is_pending(), "a wait ended");
        }
        rest(&mut waiting, SETTLE).await?;

        let connections = self.connections as f64;
        let figure = match self.cost {
            Cost::Resident => (memory::resident_kib()? - resident) / connections,
            Cost::Heap => {
                let held = memory::heap_kib()?;
                drop(waiting);
                (held - memory::heap_kib()?) / connections
            }
            Cost::Cpu => {
                let before = cpu_time();
                rest(&mut waiting, REST).await?;
                100.0 * (cpu_time() - before).div_duration_f64(REST)
            }
        };
        println!("{figure}");
        Ok(())
    }
}
