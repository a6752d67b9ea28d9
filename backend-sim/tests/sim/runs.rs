use std::{
    collections::{BTreeSet, HashMap},
    future::pending,
    process::Command,
    sync::{Arc, Mutex},
    time::Duration,
};

use backend_sim::{Failure, FailureKind, Fault, Sim, run, search};
use futures::channel::oneshot;
use platform_core::{Transport, prelude::*};

use crate::{MINUTE, Outcome, SECOND, check, connect, pass, two_hosts};

fn failure(test: impl AsyncFnOnce(Sim) -> Outcome) -> Failure {
    run(7, test).unwrap_err()
}

async fn chatter(sim: Sim) -> Outcome {
    let (client, node) = two_hosts(&sim)?;
    let (mut ours, mut theirs) = connect(&client, &node, Transport::Tcp).await?;
    sim.scatter(&[Fault::black_hole(&node)], 3, MINUTE, 10 * SECOND);
    for _ in 0..60 {
        let mut bytes = [0; 100];
        client.fill_random(&mut bytes);
        pass(&mut ours, &mut theirs, &bytes).await?;
        sim.sleep(SECOND).await;
    }
    Ok(())
}

#[test]
fn each_seed_has_one_trace_of_its_own() {
    let hashes = || (0..20).map(|seed| run(seed, chatter).unwrap().hash());
    assert!(hashes().eq(hashes()));
    assert_eq!(hashes().collect::<BTreeSet<_>>().len(), 20);
}

/// The number is no requirement: change it when the model changes on purpose.
#[test]
fn a_trace_is_the_same_on_every_machine() {
    assert_eq!(run(1, chatter).unwrap().hash(), 7_685_031_223_981_470_572);
}

#[test]
fn the_hash_covers_payloads() {
    let hash = |byte: u8| {
        let test = async |sim: Sim| {
            let (client, node) = two_hosts(&sim)?;
            let (mut ours, mut theirs) = connect(&client, &node, Transport::Tcp).await?;
            pass(&mut ours, &mut theirs, &[byte]).await
        };
        run(0, test).unwrap().hash()
    };
    assert_ne!(hash(0), hash(1));
}

/// The order in which three tasks run, when they are woken in the order of a `HashMap`.
fn order(seed: u64) -> Vec<u8> {
    let order = Arc::new(Mutex::new(Vec::new()));
    let test = async |sim: Sim| {
        let (host, mut starters) = (sim.host("host")?, HashMap::new());
        for number in 0..3 {
            let ((start, started), order) = (oneshot::channel::<()>(), order.clone());
            starters.insert(number, start);
            host.spawn("task", async move {
                let _ = started.await;
                order.lock().unwrap().push(number);
            });
        }
        sim.sleep(SECOND).await;
        drop(starters);
        sim.sleep(SECOND).await;
        Ok(())
    };
    run(seed, test).unwrap();
    order.lock().unwrap().clone()
}

#[test]
fn the_order_of_tasks_comes_from_the_seed_alone() {
    assert!((0..60).map(order).eq((0..60).map(order)));
    assert_eq!((0..60).map(order).collect::<BTreeSet<_>>().len(), 6);
}

#[test]
fn time_jumps_and_a_wait_for_now_lets_it_pass() {
    check(async |sim| {
        sim.sleep(1440 * MINUTE).await;
        let day = sim.now();
        assert_eq!(day.since_origin(), 1440 * MINUTE);
        while sim.now() <= day {
            sim.sleep_until(day).await;
        }
        Ok(())
    });
}

#[test]
fn a_deadlock_fails_at_once_and_names_the_tasks() {
    let failure = failure(async |sim| {
        let host = sim.host("node")?;
        host.spawn("reader", pending());
        host.spawn("reader", pending());
        host.spawn("sleeper", host.sleep(Duration::MAX));
        host.spawn("done", async {});
        // A timer that was dropped must not count.
        sim.timeout(MINUTE, sim.sleep(SECOND)).await?;
        pending().await
    });
    assert_eq!(
        (failure.kind(), failure.trace().elapsed()),
        (FailureKind::Deadlock, SECOND)
    );
    let names = r#"the test, "reader" on node (2 of them), "sleeper" on node"#;
    assert!(failure.message().ends_with(names), "{failure}");
}

#[test]
fn a_test_that_cannot_end_fails() {
    let spinning = failure(async |sim| {
        let host = sim.host("node")?;
        host.clone().spawn("spin", async move {
            loop {
                host.yield_now().await;
            }
        });
        pending().await
    });
    assert_eq!(spinning.kind(), FailureKind::Livelock);
    assert!(
        spinning.message().ends_with(r#"wait: "spin" on node"#),
        "{spinning}"
    );

    let ticking = failure(async |sim| {
        sim.set_time_limit(MINUTE);
        loop {
            sim.sleep(SECOND).await;
        }
    });
    assert_eq!(
        (ticking.kind(), ticking.trace().elapsed()),
        (FailureKind::TimeLimit, MINUTE)
    );
}

#[test]
fn a_panic_gives_its_task_its_seed_and_the_last_events() {
    let failure = failure(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let (mut ours, mut theirs) = connect(&client, &node, Transport::Tcp).await?;
        pass(&mut ours, &mut theirs, b"k").await?;
        sim.note("all\nis well");
        node.spawn("worker", async { panic!("no way") });
        pending().await
    });
    assert_eq!(failure.kind(), FailureKind::Panic);
    for part in [
        "seed 7 failed",
        r#""worker" on node panicked: no way"#,
        "#1 client -> node: data, length 1",
        "all is well",
    ] {
        assert!(format!("{failure:?}").contains(part), "{part} in {failure}");
    }
}

#[test]
fn a_search_stops_at_the_first_failure_and_needs_a_seed() {
    let mut seeds = BTreeSet::new();
    let failure = search(10..20, async |sim| {
        seeds.insert(format!("{sim:?}"));
        if seeds.len() == 3 {
            return Err("third".into());
        }
        Ok(())
    });
    let failure = failure.unwrap_err();
    assert_eq!(
        (failure.trace().seed(), failure.message(), seeds.len()),
        (12, "third", 3)
    );
    let none = search(0..0, async |_| Ok(())).unwrap_err();
    assert_eq!(none.kind(), FailureKind::NoSeed);
}

#[test]
fn the_environment_picks_a_seed_and_prints_the_events() {
    let output = |seed: &str| {
        let mut test = Command::new(std::env::current_exe().unwrap());
        test.args(["--exact", "runs::notes_its_seed", "--nocapture"]);
        let output = test.env("SIM_SEED", seed).env("SIM_TRACE", "1").output();
        String::from_utf8(output.unwrap().stderr).unwrap()
    };
    assert_eq!(output("99").trim(), "0:00:00.000000  Sim { seed: 99 }");
    assert!(output("many").contains(r#"SIM_SEED is "many", not a seed"#));
}

#[test]
fn notes_its_seed() {
    check(async |sim| {
        sim.note(format_args!("{sim:?}"));
        assert!(format!("{sim:?}").contains("seed"));
        Ok(())
    });
}

#[test]
fn a_run_drops_its_tasks_and_its_handles_stay_harmless() {
    let (token, mut kept) = (Arc::new(()), None);
    let test = async |sim: Sim| {
        let (client, node) = two_hosts(&sim)?;
        let streams = connect(&client, &node, Transport::Tcp).await?;
        let held = token.clone();
        node.boot("hold", move |host| {
            let held = (held.clone(), host);
            async move {
                pending::<()>().await;
                drop(held)
            }
        });
        kept = Some((client, streams));
        Ok(())
    };
    run(0, test).unwrap();
    let (client, streams) = kept.unwrap();
    let held = token.clone();
    client.spawn("late", async move { drop(held) });
    drop(streams);
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn a_spin_until_the_clock_has_moved_ends() {
    let trace = backend_sim::run(1, async |sim| {
        sim.sleep(SECOND).await;
        let deadline = sim.now();
        while sim.now() <= deadline {
            sim.yield_now().await;
        }
        Ok(())
    });
    assert_eq!(trace.unwrap().elapsed().as_nanos(), SECOND.as_nanos() + 1);
}

#[test]
fn a_panic_as_the_last_tasks_are_dropped_fails_the_run_and_hides_nothing() {
    struct Unmet;
    impl Drop for Unmet {
        fn drop(&mut self) {
            panic!("never called");
        }
    }
    let leave_tasks = async |sim: Sim| {
        let host = sim.host("node")?;
        for unmet in [Unmet, Unmet] {
            host.spawn("mock", async move {
                pending::<()>().await;
                drop(unmet);
            });
        }
        sim.sleep(SECOND).await;
        Ok(())
    };
    let alone = failure(leave_tasks);
    let message = r#"a destructor in "mock" on node panicked: never called"#;
    assert_eq!(
        (alone.kind(), alone.message()),
        (FailureKind::Panic, message)
    );

    let earlier = failure(async |sim| leave_tasks(sim).await.and(Err("the cause".into())));
    assert_eq!(earlier.message(), "the cause");
}
