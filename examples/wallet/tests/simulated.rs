//! The wallet in the simulator, as a native program and as a page.

use std::{error::Error, time::Duration};

use alloy_checks::node;
use backend_sim::{Failure, Fault, Sim, SimPlatform, run, search};
use platform_core::{ConnectErrorKind, Instant, ResetKind, Transport, prelude::*};
use wallet::{Connection, Head, Status, Wallet};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const ACCOUNT: &str = "0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266";
const SECOND: Duration = Duration::from_secs(1);

/// The middle of the wait for the block after `height`.
fn just_after(height: u32) -> Duration {
    node::BLOCK_TIME * height + node::BLOCK_TIME / 2
}

fn true_head(number: u64) -> Head {
    Head {
        number,
        hash: node::hash(number),
        balance: node::balance(ACCOUNT.parse().unwrap(), number),
    }
}

/// Runs a wallet until `end`, and gives all that it showed before it stopped, with the times.
async fn watch(sim: &Sim, host: &SimPlatform, end: Duration) -> Outcome<Vec<(Duration, Status)>> {
    let wallet = Wallet::new(host.clone(), node::WS, Some(node::HTTP), ACCOUNT)?;
    let mut shown = Vec::new();
    let show = |status: &Status| shown.push((sim.now().since_origin(), status.clone()));
    let stop = sim.sleep_until(Instant::from_origin(end));
    host.run_tokio(wallet.run(stop, show)).await??;

    let (stopped_at, last) = shown.pop().ok_or("nothing was shown")?;
    assert_eq!(last.connection, Connection::Stopped);
    assert!(
        stopped_at < end + 3 * SECOND,
        "it stopped at {stopped_at:?}"
    );
    let counts = host.counts();
    let open = counts.streams() + counts.pending_dials() + counts.tasks();
    assert_eq!(open, 0, "{counts:?}");
    Ok(shown)
}

/// Each pause before a redial.
fn pauses(shown: &[(Duration, Status)]) -> Vec<Duration> {
    let states = shown.iter().map(|(_, status)| &status.connection);
    let mut states: Vec<_> = states.collect();
    states.dedup();
    let pause = |state: &Connection| match state {
        Connection::Waiting { pause, .. } => Some(*pause),
        _ => None,
    };
    states.into_iter().filter_map(pause).collect()
}

async fn through_the_stock_faults(sim: Sim) -> Outcome {
    // In blocks. The calm has time for a keep-alive to fail, and for the longest pause.
    const STORM: u32 = 25;
    const CALM: u32 = 8;
    const END: u32 = STORM + CALM + 3;

    let host = if sim.random(2) == 0 {
        sim.host("wallet")?
    } else {
        sim.browser("page")?
    };
    node::start(&sim)?;
    sim.mix_faults(node::BLOCK_TIME * STORM);
    let shown = watch(&sim, &host, just_after(END)).await?;

    for head in shown.iter().filter_map(|(_, status)| status.head.as_ref()) {
        assert_eq!(*head, true_head(head.number));
    }
    // Once it has recovered, it shows each block within a second, and nothing else happens.
    let recovered = shown
        .iter()
        .filter(|(time, _)| *time > just_after(STORM + CALM));
    let recovered: Vec<_> = recovered
        .map(|(time, status)| (time.as_secs(), status.clone()))
        .collect();
    let expected = (STORM + CALM + 1..=END).map(|height| {
        let status = Status {
            connection: Connection::Live,
            head: Some(true_head(height.into())),
            software: Some(Ok(node::SOFTWARE.into())),
        };
        ((node::BLOCK_TIME * height).as_secs(), status)
    });
    assert_eq!(recovered, expected.collect::<Vec<_>>());
    Ok(())
}

#[test]
fn after_the_stock_faults_it_follows_the_true_chain() -> Result<(), Failure> {
    search(0..100, through_the_stock_faults)
}

#[test]
fn a_seed_replays() -> Result<(), Failure> {
    for seed in 0..5 {
        assert_eq!(
            run(seed, through_the_stock_faults)?,
            run(seed, through_the_stock_faults)?
        );
    }
    Ok(())
}

#[test]
fn it_stops_cleanly_at_any_moment_of_the_faults() -> Result<(), Failure> {
    search(0..100, async |sim| {
        let (host, node) = (sim.host("wallet")?, node::start(&sim)?);
        let faults = [
            Fault::partition([&host], [&node]),
            Fault::crash(&node),
            Fault::reset(&node),
        ];
        // From the middle of the first dial to a minute.
        let end = Duration::from_millis(sim.random(60_000) >> sim.random(10));
        sim.scatter(&faults, 3, end + SECOND, 30 * SECOND);
        watch(&sim, &host, end).await.map(drop)
    })
}

#[test]
fn a_good_network_costs_one_socket_and_one_request() -> Result<(), Failure> {
    search(0..5, async |sim| {
        let (host, _node) = (sim.host("wallet")?, node::start(&sim)?);
        let shown = watch(&sim, &host, just_after(20)).await?;
        let mut heads: Vec<_> = shown
            .into_iter()
            .filter_map(|(_, status)| status.head)
            .collect();
        heads.dedup();
        assert_eq!(heads, Vec::from_iter((0..=20).map(true_head)));
        let dials =
            [Transport::SecureWebSocket, Transport::Tls].map(|kind| host.counts().dials(kind));
        assert_eq!(dials, [1, 1]);
        for &kind in ResetKind::ALL {
            assert_eq!(host.counts().resets(kind), 0, "{kind:?}");
        }
        Ok(())
    })
}

#[test]
fn pauses_double_up_to_a_limit_and_start_over_after_a_success() -> Result<(), Failure> {
    search(0..20, async |sim| {
        let (host, node) = (sim.host("wallet")?, node::start(&sim)?);
        sim.schedule(&Fault::refuse(&node), Duration::ZERO, 100 * SECOND);
        sim.schedule(&Fault::reset(&node), 150 * SECOND, Duration::ZERO);
        let shown = watch(&sim, &host, 160 * SECOND).await?;

        let mut pauses = pauses(&shown);
        assert!(
            pauses
                .pop()
                .is_some_and(|after_reset| after_reset <= SECOND)
        );
        assert!(pauses.len() > 6, "{pauses:?}");
        for (pause, most) in pauses.iter().zip([1, 2, 4, 8, 16, 16, 16]) {
            assert!(
                (most * SECOND / 2..=most * SECOND).contains(pause),
                "{pauses:?}"
            );
        }
        let refused = host.counts().failed_dials(ConnectErrorKind::Refused);
        assert!(refused < 40, "{refused} dials were refused");
        let said = |words| {
            shown
                .iter()
                .any(|(_, status)| status.connection.to_string().contains(words))
        };
        assert!(said("connection refused") && said("reset"), "{shown:#?}");
        Ok(())
    })
}

#[test]
fn a_failure_that_no_retry_can_mend_ends_it() -> Result<(), Failure> {
    search(0..5, async |sim| {
        let (host, _node) = (sim.host("wallet")?, node::start(&sim)?);
        let wallet = Wallet::new(host.clone(), node::WS, Some(node::HTTP), ACCOUNT)?;
        let elsewhere = async {
            sim.sleep(5 * SECOND).await;
            host.shutdown(SECOND).await;
            sim.sleep(5 * SECOND).await;
        };
        let outcome = host.run_tokio(wallet.run(elsewhere, |_| {})).await?;
        assert_eq!(
            outcome.map_err(|error| error.kind()),
            Err(ConnectErrorKind::ShutDown)
        );
        Ok(())
    })
}
