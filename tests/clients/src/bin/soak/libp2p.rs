//! Short substreams by the thousand, through a bad network, to a libp2p listener that echoes them.

use std::time::Duration;

use anyhow::{Context, Result};
use clients::Session;
use fastrand::Rng;
use futures::future::try_join_all;
use platform_core::{Address, Platform, prelude::*};
use platform_peer::{Control, relay::Relay};

use crate::{
    Failure, Gauge,
    carrier::{Harm, bad_network},
    gauge::Gauges,
};

const AT_ONCE: u64 = 8;
const LONGEST: usize = 3000;
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Job {
    address: String,
    /// On each connection.
    substreams: u64,
}

impl Job {
    pub(crate) async fn run<P: Platform>(
        &self,
        (platform, control): (&P, &Control),
        (seed, connections): (u64, u16),
        measure: impl Fn() -> Vec<Gauge>,
    ) -> Result<String, Failure> {
        // A relay has a tokio runtime, and a process's first opens a pipe for signals that stays open.
        drop(Relay::before(&self.address, bad_network(seed))?);
        let mut gauges = Gauges::start(platform, control, measure).await;
        let (relay, address) = Relay::before(&self.address, bad_network(seed))?;
        let (address, mut rng) = (address.parse()?, Rng::with_seed(seed));
        let dials = (0..connections).map(|_| dial(platform, &address));
        let sessions = try_join_all(dials).await.map_err(explain)?;

        // The heap is read with the connections open, to find what they keep for each substream.
        gauges.allow_what_is_open().await;
        let rounds = self.substreams.div_ceil(AT_ONCE);
        let mut held = Vec::new();
        for rounds in [rounds / 4, rounds - rounds / 4] {
            let work = |session| echo(platform, session, rounds, rng.fork());
            let work = try_join_all(sessions.iter().map(work));
            work.await.map_err(explain)?;
            held.push(gauges.rest(None).await?);
        }
        let mut harm = Harm::default();
        harm.add(relay.counters());
        drop((sessions, relay));
        gauges.allow_nothing_open();
        Ok(format!(
            "{connections} connections of {} substreams; {}; open: {}; at rest: {}",
            rounds * AT_ONCE,
            harm.checked()?,
            held.join(", and then "),
            gauges.rest(None).await?,
        ))
    }
}

async fn dial<P: Platform>(platform: &P, address: &Address) -> Result<Session<P>> {
    let connect = platform.timeout(PATIENCE, Session::connect(platform, address));
    connect.await.context("hang: a dial")?.context("a dial")
}

async fn echo<P: Platform>(
    platform: &P,
    session: &Session<P>,
    rounds: u64,
    mut rng: Rng,
) -> Result<()> {
    for round in 0..rounds {
        let echoes = (0..AT_ONCE).map(|_| session.echo(rng.usize(1..=LONGEST)));
        let outcome = platform.timeout(PATIENCE, try_join_all(echoes)).await;
        let outcome = outcome.with_context(|| format!("hang: round {round}"))?;
        outcome.with_context(|| format!("round {round}"))?;
    }
    Ok(())
}

fn explain(error: anyhow::Error) -> Failure {
    format!("{error:#}").into()
}
