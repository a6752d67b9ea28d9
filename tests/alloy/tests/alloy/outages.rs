//! A good node on a bad network.

use std::time::Duration;

use adapter_alloy::{Error, State, connect};
use alloy_checks::node::{self, tip};
use alloy_primitives::Address;
use alloy_provider::Provider;
use backend_sim::{Failure, Fault, Sim, SimPlatform, run, search};
use futures::future::try_join_all;
use platform_core::{ConnectErrorKind, prelude::*};
use tokio::time::{sleep, timeout};

use crate::{MINUTE, Outcome, SECOND, cause, watched};

async fn follow_blocks(sim: Sim, wallet: SimPlatform) -> Outcome {
    let node = node::start(&sim)?;
    let partition = Fault::partition([&wallet], [&node]);
    let test = async {
        let (connector, states) = watched(&wallet, node::WS)?;
        let provider = connector.provider().await?;
        let mut blocks = provider.subscribe_blocks().await?;

        // Short partitions delay blocks, and lose none.
        sim.scatter(std::slice::from_ref(&partition), 3, MINUTE, 8 * SECOND);
        for number in 1..=6 {
            assert_eq!(blocks.recv().await?.number, number);
        }
        assert!(matches!(states.all()[..], [State::Connected]));

        // Each is far longer than alloy's own ten tries.
        for fault in [
            partition.clone(),
            Fault::crash(&node),
            Fault::suspend(&node),
        ] {
            sim.schedule(&fault, Duration::ZERO, 20 * MINUTE);
            assert!(timeout(20 * MINUTE, blocks.recv()).await.is_err());
            assert!(matches!(
                states.all().pop(),
                Some(State::Reconnecting { .. })
            ));
            let next = timeout(2 * MINUTE, blocks.recv()).await??.number;
            assert_eq!(next, tip(&sim));
            assert_eq!(provider.get_block_number().await?, next);
        }
        Ok(())
    };
    wallet.run_tokio(test).await?
}

#[test]
fn a_subscription_outlasts_a_partition_a_crash_and_a_freeze() -> Result<(), Failure> {
    search(0..5, async |sim| {
        follow_blocks(sim.clone(), sim.host("wallet")?).await
    })
}

#[test]
fn a_browser_finds_those_outages_with_its_probe() -> Result<(), Failure> {
    search(0..5, async |sim| {
        follow_blocks(sim.clone(), sim.browser("page")?).await
    })
}

#[test]
fn calls_wait_for_the_next_dial_and_each_seed_replays() -> Result<(), Failure> {
    let test = async |sim: Sim| {
        let (wallet, _node) = (sim.host("wallet")?, node::start(&sim)?);
        let test = async {
            let (connector, states) = watched(&wallet, node::WS)?;
            let provider = connector.provider().await?;
            wallet.network_changed();
            sleep(SECOND / 10).await;
            assert!(matches!(
                states.all().pop(),
                Some(State::Reconnecting { .. })
            ));

            let accounts = (0..20).map(Address::repeat_byte);
            let calls =
                (accounts.clone()).map(|account| provider.get_balance(account).into_future());
            let expected: Vec<_> = accounts.map(|account| node::balance(account, 0)).collect();
            assert_eq!(try_join_all(calls).await?, expected);
            Ok(())
        };
        wallet.run_tokio(test).await?
    };
    for seed in 0..10 {
        assert_eq!(run(seed, test)?, run(seed, test)?);
    }
    Ok(())
}

#[test]
fn a_call_in_an_outage_fails_with_the_dials_error() -> Result<(), Failure> {
    search(0..3, async |sim| {
        let (wallet, node) = (sim.host("wallet")?, node::start(&sim)?);
        let test = async {
            let provider = connect(wallet.clone(), node::WS).await?;
            sim.inject(&Fault::refuse(&node));
            wallet.network_changed();
            sleep(10 * MINUTE).await;
            let cause = cause(provider.get_chain_id().await);
            let Error::Connect(error) = cause else {
                panic!("{cause}")
            };
            assert_eq!(error.kind(), ConnectErrorKind::Refused);
            Ok(())
        };
        wallet.run_tokio(test).await?
    })
}

#[test]
fn without_reconnect_a_loss_closes_subscriptions_and_calls_say_why() -> Result<(), Failure> {
    search(0..3, async |sim| {
        let (wallet, _node) = (sim.host("wallet")?, node::start(&sim)?);
        let test = async {
            let (connector, states) = watched(&wallet, node::WS)?;
            let provider = connector.without_reconnect().provider().await?;
            let mut blocks = provider.subscribe_blocks().await?;
            wallet.network_changed();
            assert!(timeout(SECOND, blocks.recv()).await?.is_err());
            assert!(matches!(
                states.all()[..],
                [State::Connected, State::Ended(Error::Lost(_))]
            ));
            let cause = cause(provider.get_chain_id().await).to_string();
            assert!(cause.contains("the network has changed"), "{cause}");
            Ok(())
        };
        wallet.run_tokio(test).await?
    })
}

#[test]
fn a_drop_or_a_shutdown_leaves_nothing_even_in_an_outage() -> Result<(), Failure> {
    for (is_cut_off, is_dropped) in [(false, false), (false, true), (true, false), (true, true)] {
        search(0..3, async |sim| {
            let (wallet, node) = (sim.host("wallet")?, node::start(&sim)?);
            let test = async {
                let (connector, states) = watched(&wallet, node::WS)?;
                let provider = connector.provider().await?;
                let mut blocks = provider.subscribe_blocks().await?;
                if is_cut_off {
                    sim.inject(&Fault::black_hole(&node));
                    sleep(5 * MINUTE).await;
                }
                if is_dropped {
                    drop(provider);
                    sleep(SECOND).await;
                    assert!(matches!(
                        states.all().pop(),
                        Some(State::Ended(Error::Dropped))
                    ));
                } else {
                    wallet.shutdown(SECOND).await;
                    assert!(matches!(
                        cause(provider.get_chain_id().await),
                        Error::ShutDown
                    ));
                }
                assert!(timeout(SECOND, blocks.recv()).await?.is_err());
                let counts = wallet.counts();
                assert_eq!(
                    (counts.tasks(), counts.streams(), counts.pending_dials()),
                    (0, 0, 0)
                );
                Ok(())
            };
            wallet.run_tokio(test).await?
        })?;
    }
    Ok(())
}
