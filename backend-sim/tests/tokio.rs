//! tokio's tasks, timers and channels on simulated hosts.

#![allow(unexpected_cfgs, reason = "`tokio_unstable` is tokio's own flag")]

use std::{
    error::Error,
    future::pending,
    sync::{Arc, Mutex},
    time::Duration,
};

use backend_sim::{FailureKind, Fault, Sim, run, search};
use futures::future::join;
use platform_core::{DialOptions, Transport, prelude::*};
use tokio::{
    sync::{mpsc, oneshot},
    task::yield_now,
    time::{Instant, interval, sleep, timeout},
};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;
type Log = Arc<Mutex<Vec<u64>>>;

const MILLISECOND: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);
const DAY: Duration = Duration::from_secs(86_400);

#[test]
fn timers_keep_the_simulators_time_to_the_millisecond() {
    let searched = search(0..20, async |sim| {
        let host = sim.host("wallet")?;
        sim.sleep(Duration::from_nanos(sim.random(1 << 30))).await;
        let test = async {
            let (began, tokio_began) = (sim.now(), Instant::now());
            for _ in 0..30 {
                let most = 1 << sim.random(44);
                let (length, before) = (Duration::from_nanos(sim.random(most)), sim.now());
                match sim.random(3) {
                    0 => sleep(length).await,
                    1 => tokio::spawn(sleep(length)).await.unwrap(),
                    _ => timeout(DAY, host.sleep(length)).await.unwrap(),
                }
                let taken = sim.now() - before;
                assert!(
                    (length..=length + MILLISECOND).contains(&taken),
                    "{taken:?} for {length:?}"
                );
                assert_eq!(sim.now() - began, tokio_began.elapsed());
            }
        };
        Ok(host.run_tokio(test).await?)
    });
    searched.unwrap();
}

#[test]
fn with_several_runtimes_a_timer_is_never_early_and_at_most_a_hundredth_late() {
    let searched = search(0..3, async |sim| {
        let sleeper = async |name| -> Outcome {
            let naps = async {
                let (began, tokio_began) = (sim.now(), Instant::now());
                for _ in 0..5 {
                    let most = 1 << sim.random(24);
                    let (length, before) = (Duration::from_millis(sim.random(most)), sim.now());
                    sleep(length).await;
                    let (taken, latest) = (sim.now() - before, length + length / 100 + MILLISECOND);
                    assert!(
                        (length..=latest).contains(&taken),
                        "{taken:?} for {length:?}"
                    );
                    assert_eq!(sim.now() - began, tokio_began.elapsed());
                }
            };
            Ok(sim.host(name)?.run_tokio(naps).await?)
        };
        let (first, second) = join(sleeper("alice"), sleeper("bob")).await;
        first.and(second)
    });
    searched.unwrap();
}

/// tokio's tasks on two hosts, with channels between them and a stream under faults.
async fn chatter(sim: Sim) -> Outcome {
    let (wallet, node) = (sim.host("wallet")?, sim.host("node")?);
    let address = node.address(Transport::Tcp, 1)?;
    node.boot("echo", async |node| {
        let mut listener = node.listen(Transport::Tcp, 1).unwrap();
        let serve = async {
            while let Ok(mut stream) = listener.accept().await {
                tokio::spawn(async move {
                    while let Ok(Some(&[byte, ..])) = stream.fill(1).await {
                        sleep(10 * MILLISECOND).await;
                        let _ = (stream.consume(1), stream.send(&[byte]));
                    }
                });
            }
        };
        node.run_tokio(serve).await.unwrap();
    });
    sim.scatter(&[Fault::crash(&node)], 2, SECOND, SECOND);
    let test = async {
        let (sender, mut echoes) = mpsc::channel(1);
        for byte in 0..4 {
            let (wallet, address, sender) = (wallet.clone(), address.clone(), sender.clone());
            tokio::spawn(async move {
                let ask = async || {
                    let dial = wallet.connect_stream(&address, DialOptions::default());
                    let mut stream = dial.await.ok()?;
                    stream.send(&[byte]).ok()?;
                    Some(stream.fill(1).await.ok()??[0])
                };
                let mut ticks = interval(300 * MILLISECOND);
                loop {
                    ticks.tick().await;
                    if let Ok(Some(echo)) = timeout(200 * MILLISECOND, ask()).await {
                        sender.send(echo).await.unwrap();
                    }
                }
            });
        }
        for _ in 0..20 {
            sim.note(echoes.recv().await.unwrap());
        }
    };
    Ok(wallet.run_tokio(test).await?)
}

#[test]
fn a_seed_replays_with_no_flag() {
    let hashes = || (0..10).map(|seed| run(seed, chatter).unwrap().hash());
    assert!(hashes().eq(hashes()));
}

/// Spawns a task of tokio's that logs the time every 10 s.
fn tick(sim: &Sim, log: &Log) {
    let (sim, log) = (sim.clone(), log.clone());
    tokio::spawn(async move {
        loop {
            sleep(10 * SECOND).await;
            log.lock().unwrap().push(sim.now().since_origin().as_secs());
        }
    });
}

#[test]
fn a_crash_drops_tokios_tasks_and_a_suspension_stops_them() {
    let (log, token) = (Log::default(), Arc::new(()));
    let outcome = run(0, async |sim| {
        let (host, clock, kept) = (sim.host("wallet")?, sim.clone(), log.clone());
        host.boot("start", move |host| {
            let (clock, kept) = (clock.clone(), kept.clone());
            async move { host.run_tokio(async { tick(&clock, &kept) }).await.unwrap() }
        });
        sim.schedule(&Fault::suspend(&host), 15 * SECOND, 30 * SECOND);
        sim.schedule(&Fault::crash(&host), 60 * SECOND, 40 * SECOND);
        let doomed = host.run_tokio(async {
            let held = token.clone();
            tokio::spawn(async move { (pending::<()>().await, drop(held)) });
            sleep(DAY).await;
        });
        assert_eq!(doomed.await.unwrap_err().to_string(), "wallet has crashed");
        assert_eq!(sim.now().since_origin(), 60 * SECOND);
        assert_eq!(Arc::strong_count(&token), 1);
        assert!(host.run_tokio(async {}).await.is_err());
        sim.sleep(65 * SECOND).await;
        Ok(())
    });
    outcome.unwrap();
    assert_eq!(*log.lock().unwrap(), [10, 45, 55, 110, 120]);
    assert_eq!(Arc::strong_count(&log), 1);
}

#[test]
fn the_platforms_own_tasks_are_in_the_runtime_too_and_take_turns_with_tokios() {
    let searched = search(0..8, async |sim| {
        let (host, (sender, mut receiver)) = (sim.host("wallet")?, oneshot::channel());
        let spin = async {
            host.spawn("mixed", async {
                sender.send(tokio::spawn(async { 7 }).await).unwrap()
            });
            let waiting = tokio::spawn(async move {
                loop {
                    match receiver.try_recv() {
                        Ok(answer) => return answer.unwrap(),
                        Err(_) => yield_now().await,
                    }
                }
            });
            waiting.await.unwrap()
        };
        assert_eq!(host.run_tokio(spin).await?, 7);
        Ok(())
    });
    searched.unwrap();
}

fn failure_in_tokio(test: impl AsyncFn()) -> backend_sim::Failure {
    let test = async |sim: Sim| Ok(sim.host("wallet")?.run_tokio(test()).await?);
    search(0..1, test).unwrap_err()
}

#[test]
fn a_panic_in_a_task_that_nobody_joins_fails_the_run() {
    let failure = failure_in_tokio(async || {
        tokio::spawn(async { panic!("no way") });
        sleep(SECOND).await;
    });
    assert_eq!(failure.kind(), FailureKind::Panic, "{failure}");
    assert_eq!(failure.message(), r#""tokio" on wallet panicked: no way"#);
}

#[test]
fn a_wait_with_no_end_meets_the_time_limit() {
    let failure = failure_in_tokio(async || pending().await);
    let outcome = (failure.kind(), failure.trace().elapsed());
    assert_eq!(outcome, (FailureKind::TimeLimit, 7 * DAY), "{failure}");
}

#[test]
fn a_blocking_task_is_named_as_a_thread() {
    let failure = failure_in_tokio(async || tokio::task::spawn_blocking(|| ()).await.unwrap());
    assert_eq!(failure.kind(), FailureKind::Unrepeatable, "{failure}");
    assert!(failure.message().contains("spawn_blocking"), "{failure}");
}

#[test]
fn tokio_outside_a_runtime_is_told_where_to_run() {
    let failure = run(0, async |_| Ok(tokio::spawn(async {}).await?)).unwrap_err();
    assert!(failure.message().contains("run_tokio"), "{failure}");
}

#[test]
fn a_select_that_is_not_biased_replays_only_with_tokios_flag() {
    let failure = search(0..1, async |sim| {
        let toss = |sim: Sim| async move {
            for _ in 0..32 {
                sim.note(tokio::select! { () = async {} => "heads", () = async {} => "tails" });
            }
        };
        let both = async {
            join(toss(sim.clone()), tokio::spawn(toss(sim.clone())))
                .await
                .1
        };
        sim.host("wallet")?.run_tokio(both).await??;
        Err("in the end".into())
    });
    let text = failure.unwrap_err().to_string();
    assert_eq!(text.contains("SIM_SEED=0"), cfg!(tokio_unstable), "{text}");
    assert_eq!(
        text.contains("tokio_unstable"),
        !cfg!(tokio_unstable),
        "{text}"
    );
}

#[test]
fn a_destructor_that_panics_in_a_crash_fails_the_run() {
    struct Unsaved;
    impl Drop for Unsaved {
        fn drop(&mut self) {
            panic!("not saved");
        }
    }
    let failure = run(0, async |sim| {
        let wallet = sim.host("wallet")?;
        let task = async {
            let _unsaved = Unsaved;
            pending::<()>().await;
        };
        wallet.run_tokio(async { drop(tokio::spawn(task)) }).await?;
        sim.schedule(&Fault::crash(&wallet), SECOND, SECOND);
        sim.sleep(DAY).await;
        Ok(())
    });
    let failure = failure.unwrap_err();
    assert_eq!(failure.trace().elapsed(), SECOND);
    assert!(failure.message().ends_with("not saved"), "{failure}");
}

#[tokio::test]
async fn a_simulation_inside_a_runtime_is_told_to_be_a_plain_test() {
    let failure = run(0, async |sim| {
        let wallet = sim.host("wallet")?;
        Ok(wallet.run_tokio(async { sleep(SECOND).await }).await?)
    });
    let failure = failure.unwrap_err();
    assert!(failure.message().contains("a plain `#[test]`"), "{failure}");
}
