//! What a frame costs the client, beside few idle substreams and beside many.

use std::pin::pin;

use anyhow::{Result, bail};
use backend_tokio::TokioPlatform;
use bench::{Client, Load, Ours, Work};
use futures::{
    FutureExt, StreamExt,
    future::{Either, LocalBoxFuture, select},
    stream::FuturesUnordered,
};
use platform_core::{Address, DialOptions, Network, prelude::*};

use crate::{clients::Clients, plan::SMALL, server::Order, system};

const TRIPS: usize = 300;
/// So many substreams open at a time.
const BATCH: usize = 50;

struct Crowded {
    busy: Ours<<TokioPlatform as Network>::Stream>,
    /// Each idle substream has a future of its own that waits to read.
    idle: FuturesUnordered<LocalBoxFuture<'static, Result<()>>>,
}

impl Crowded {
    async fn dial(platform: &TokioPlatform, address: &Address, count: usize) -> Result<Self> {
        let connect = platform.connect_multistream(address, DialOptions::default());
        let mut connection = connect.await?;
        connection.open_substream()?;
        let busy = Ours(connection.next_substream().await?.0);
        let idle = FuturesUnordered::new();
        while idle.len() < count {
            let batch = BATCH.min(count - idle.len());
            (0..batch).try_for_each(|_| connection.open_substream())?;
            for _ in 0..batch {
                let mut stream = Ours(connection.next_substream().await?.0);
                idle.push(async move { stream.receive(1).await }.boxed_local());
            }
        }
        Ok(Self { busy, idle })
    }

    /// Microseconds of CPU for each frame of some round trips.
    async fn cost(&mut self) -> Result<f64> {
        let start = system::cpu_time();
        let trips = Load::new(Work::RoundTrips, SMALL, TRIPS).run(&mut self.busy);
        match select(pin!(trips), self.idle.next()).await {
            Either::Left((outcome, _)) => outcome?,
            Either::Right((outcome, _)) => bail!("an idle substream's wait ended: {outcome:?}"),
        }
        Ok((system::cpu_time() - start).as_secs_f64() * 1e6 / (2 * TRIPS) as f64)
    }
}

pub(crate) fn measure(order: &Order, rounds: usize) -> Result<()> {
    let (clients, address) = (Clients::new(&order.certificate)?, order.address()?);
    clients.tokio.block_on(async {
        let mut both = Vec::new();
        for (name, count) in [("4,000", 4000), ("4", 4)] {
            let crowded = Crowded::dial(&clients.on_tokio, &address, count).await?;
            both.push((name, crowded));
        }
        // Round 0 warms up.
        for round in 0..=rounds {
            for (name, crowded) in &mut both {
                let (work, cost) = (&order.row.name, crowded.cost().await?);
                if round > 0 {
                    println!("{work} (µs of CPU)\t{name} idle substreams\t{cost}");
                }
            }
        }
        Ok(())
    })
}
