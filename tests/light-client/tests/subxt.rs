//! adapter-subxt on unmodified smoldot, in the simulator. The chain has no peers.

use std::{error::Error, time::Duration};

use adapter_subxt::{ClientError, LightClient, SmoldotPlatform};
use backend_sim::{Sim, SimPlatform};
use futures::{FutureExt, StreamExt, future::join_all, stream::FuturesUnordered};
use platform_core::{Limits, prelude::*};
use serde_json::{Value, json};
use subxt_rpcs::{
    RpcClient,
    client::{RpcParams, RpcSubscription},
    rpc_params,
};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Long enough for all that can happen to happen.
const WHILE: Duration = Duration::from_secs(1);
/// The client's bound on calls that smoldot has not answered.
const MOST_UNANSWERED: usize = 1024;

fn spec(id: &str) -> Value {
    let hex = |bytes: &[u8]| format!("0x{}", hex::encode(bytes));
    let code = dev_chain::State::new([1; 32], 6000).unwrap().code;
    let storage = json!({ "top": { hex(dev_chain::CODE_KEY): hex(&code) }, "childrenDefault": {} });
    json!({ "name": id, "id": id, "bootNodes": [], "genesis": { "raw": storage } })
}

fn parachain_spec(relay: &str) -> String {
    let mut spec = spec("para");
    spec["relay_chain"] = relay.into();
    spec["para_id"] = 1000.into();
    spec.to_string()
}

fn start(host: &SimPlatform) -> Outcome<(LightClient<SimPlatform>, RpcClient)> {
    let platform = SmoldotPlatform::new(host.clone());
    let client = LightClient::relay_chain(platform, &spec("relay").to_string())?;
    Ok((client.clone(), RpcClient::new(client)))
}

/// smoldot's timers never end, so a hang must be turned into a failure.
fn run(test: impl AsyncFnOnce(&Sim, SimPlatform) -> Outcome) {
    let bounded = async |sim: Sim| {
        let host = sim.host("wallet")?;
        sim.timeout(600 * WHILE, test(&sim, host)).await?
    };
    backend_sim::run(1, bounded).unwrap();
}

async fn name(rpc: &RpcClient) -> Result<String, subxt_rpcs::Error> {
    rpc.request("chainSpec_v1_chainName", rpc_params![]).await
}

/// With no peers, smoldot does not answer this.
async fn unanswered(rpc: &RpcClient) -> Result<Value, subxt_rpcs::Error> {
    rpc.request("chain_getFinalizedHead", rpc_params![]).await
}

/// smoldot allows two of these at once, which shows whether one was unsubscribed.
async fn follow(rpc: &RpcClient) -> Result<RpcSubscription<Value>, subxt_rpcs::Error> {
    let (start, stop) = ("chainHead_v1_follow", "chainHead_v1_unfollow");
    rpc.subscribe(start, rpc_params![false], stop).await
}

fn reason(error: subxt_rpcs::Error) -> ClientError {
    match error {
        subxt_rpcs::Error::Client(error) => *error.downcast().unwrap(),
        other => panic!("{other}"),
    }
}

fn code(error: subxt_rpcs::Error) -> i32 {
    match error {
        subxt_rpcs::Error::User(error) => error.code,
        other => panic!("{other}"),
    }
}

#[test]
fn each_of_many_calls_gets_its_own_answer() {
    run(async |_, host| {
        let (_, rpc) = start(&host)?;
        let methods = [
            ("system_chain", "relay"),
            ("system_name", "adapter-smoldot"),
        ];
        let calls = methods.iter().cycle().take(2 * MOST_UNANSWERED);
        let calls = calls.map(async |(method, expected)| {
            let answer: String = rpc.request(method, rpc_params![]).await.unwrap();
            assert_eq!(answer, *expected);
        });
        join_all(calls).await;
        Ok(())
    });
}

#[test]
fn a_bad_call_gets_an_error_and_harms_no_other() {
    run(async |_, host| {
        let (_, rpc) = start(&host)?;
        for (method, params, expected) in [
            ("no_suchMethod", RpcParams::new(), -32601),
            ("a \"quoted\\\n name", RpcParams::new(), -32601),
            ("chainHead_v1_follow", rpc_params!["no boolean"], -32602),
        ] {
            let call = rpc.request::<Value>(method, params.clone()).await;
            assert_eq!(code(call.unwrap_err()), expected, "{method}");
            let subscription = rpc.subscribe::<Value>(method, params, "stop").await;
            assert_eq!(code(subscription.unwrap_err()), expected, "{method}");
        }
        let nothing = rpc.request("chainHead_v1_unfollow", rpc_params!["none"]);
        assert_eq!(nothing.await.ok(), Some(Value::Null));
        Ok(())
    });
}

#[test]
fn a_dropped_subscription_is_unsubscribed_at_any_stage() {
    run(async |sim, host| {
        let (_, rpc) = start(&host)?;
        let _first = follow(&rpc).await?;
        let second = follow(&rpc).await?;
        assert_eq!(code(follow(&rpc).await.unwrap_err()), -32800);
        drop(second);
        drop(follow(&rpc).await?);

        for is_answered in [false, true] {
            let mut cancelled = Box::pin(follow(&rpc));
            assert!((&mut cancelled).now_or_never().is_none());
            if is_answered {
                sim.sleep(WHILE).await;
            }
            drop(cancelled);
            sim.sleep(WHILE).await;
            drop(follow(&rpc).await?);
        }
        Ok(())
    });
}

#[test]
fn a_slow_subscriber_gets_a_prefix_and_then_an_error() {
    const LIMIT: usize = 1000;
    const OPERATIONS: usize = 50;
    run(async |sim, host| {
        let host = host.with_limits(Limits::default().with_inbound_queue(LIMIT)?);
        let (_, rpc) = start(&host)?;
        let (mut slow, mut quick) = (follow(&rpc).await?, follow(&rpc).await?);
        let initialized = quick.next().await.ok_or("no event")??;
        let genesis = &initialized["finalizedBlockHashes"][0];
        // With no peers, each operation gives one event at once.
        let operate = async |subscription: &RpcSubscription<Value>| {
            let params = rpc_params![subscription.subscription_id(), genesis];
            let started: Value = rpc.request("chainHead_v1_body", params).await.unwrap();
            sim.sleep(WHILE).await;
            started["operationId"].clone()
        };
        let mut started = Vec::new();
        for _ in 0..OPERATIONS {
            started.push(operate(&slow).await);
            let id = operate(&quick).await;
            while quick.next().await.ok_or("it ended")??["operationId"] != id {}
        }
        // It was unsubscribed before it was read or dropped.
        follow(&rpc).await?;

        let mut events: Vec<_> = (&mut slow).collect().await;
        let last = events.pop().ok_or("no event")?;
        assert_eq!(
            reason(last.unwrap_err()),
            ClientError::Overflow { limit: LIMIT }
        );
        let events = events.into_iter().collect::<Result<Vec<_>, _>>()?;
        let bytes: usize = events.iter().map(|event| event.to_string().len()).sum();
        assert!((LIMIT..LIMIT + 200).contains(&bytes), "{bytes}");
        let ended = events.iter().filter_map(|event| event.get("operationId"));
        let ended: Vec<_> = ended.cloned().collect();
        assert!(!ended.is_empty() && started.starts_with(&ended));
        Ok(())
    });
}

#[test]
fn cancelled_calls_do_not_pile_up_in_smoldot() {
    run(async |sim, host| {
        let (_, rpc) = start(&host)?;
        for _ in 1..MOST_UNANSWERED {
            assert!(unanswered(&rpc).now_or_never().is_none());
        }
        assert_eq!(name(&rpc).await?, "relay");
        assert!(unanswered(&rpc).now_or_never().is_none());
        assert!(sim.timeout(WHILE, name(&rpc)).await.is_err());
        Ok(())
    });
}

#[test]
fn a_call_that_waits_its_turn_is_not_held_behind_an_unanswered_one() {
    run(async |_, host| {
        let (_, rpc) = start(&host)?;
        for _ in 2..MOST_UNANSWERED {
            assert!(unanswered(&rpc).now_or_never().is_none());
        }
        // The first two take the last permits, and give them back.
        let stuck = unanswered(&rpc).map(|_| panic!("it was answered")).boxed();
        let named = || name(&rpc).boxed();
        let calls = FuturesUnordered::from_iter([named(), named(), stuck, named()]);
        for answer in calls.take(3).collect::<Vec<_>>().await {
            assert_eq!(answer?, "relay");
        }
        Ok(())
    });
}

#[test]
fn a_removal_or_a_shutdown_ends_all_that_waits() {
    for expected in [ClientError::Removed, ClientError::Stopped] {
        run(async |sim, host| {
            let (client, rpc) = start(&host)?;
            let subscription = follow(&rpc).await?;
            // Some are with smoldot, and some wait their turn.
            let calls = join_all((0..MOST_UNANSWERED + 10).map(|_| unanswered(&rpc)));
            let end = async {
                sim.sleep(WHILE).await;
                match expected {
                    ClientError::Removed => client.remove(),
                    _ => host.shutdown(WHILE).await,
                }
            };
            let (calls, mut events, ()) =
                futures::join!(calls, subscription.collect::<Vec<_>>(), end);
            let later = unanswered(&rpc).await;
            for outcome in calls.into_iter().chain([events.pop().unwrap(), later]) {
                assert_eq!(reason(outcome.unwrap_err()), expected);
            }
            let parachain = client.parachain(&parachain_spec("relay"));
            assert_eq!(parachain.unwrap_err(), expected);
            Ok(())
        });
    }
}

#[test]
fn a_client_on_a_platform_that_has_shut_down_does_not_wait() {
    run(async |_, host| {
        host.shutdown(WHILE).await;
        let (_, rpc) = start(&host)?;
        assert_eq!(reason(name(&rpc).await.unwrap_err()), ClientError::Stopped);
        Ok(())
    });
}

#[test]
fn the_chain_lasts_until_its_last_subscription_is_dropped() {
    run(async |sim, host| {
        let mut subscription = follow(&start(&host)?.1).await?;
        let event = subscription.next().await.ok_or("no event")??;
        assert_eq!(event["event"], "initialized");
        drop(subscription);
        sim.sleep(60 * WHILE).await;
        assert_eq!(host.counts().tasks(), 0);
        Ok(())
    });
}

#[test]
fn a_parachain_has_its_own_answers_and_outlasts_its_relay_chains_client() {
    run(async |sim, host| {
        let (relay, rpc) = start(&host)?;
        let parachain = RpcClient::new(relay.parachain(&parachain_spec("relay"))?);
        let names = futures::try_join!(name(&rpc), name(&parachain))?;
        assert_eq!(names, ("relay".into(), "para".into()));
        relay.remove();
        sim.sleep(WHILE).await;
        assert_eq!(name(&parachain).await?, "para");
        Ok(())
    });
}

#[test]
fn a_bad_spec_is_an_error_that_names_the_cause() {
    run(async |_, host| {
        let (relay, _) = start(&host)?;
        let alone = |spec| LightClient::relay_chain(SmoldotPlatform::new(host.clone()), spec);
        for (outcome, cause) in [
            (alone(r#"{ "name": "Incomplete" }"#), "missing field"),
            (alone(&parachain_spec("relay")), "relay chain"),
            (relay.parachain(&parachain_spec("other")), "relay chain"),
        ] {
            let message = outcome.unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
        Ok(())
    });
}
