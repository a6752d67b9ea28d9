//! What a failure shows, and when it offers its seed.

use std::{cell::Cell, future::pending, thread};

use backend_sim::{Failure, FailureKind, Sim, run, search};
use futures::{channel::oneshot, future::join};
use platform_core::{DialOptions, Transport, prelude::*};

use crate::{MILLISECOND, Outcome, SECOND, connect, pass, two_hosts};

fn assert_says(failure: &Failure, parts: &[&str]) {
    let text = failure.to_string();
    for part in parts {
        assert!(text.contains(part), "no {part:?} in {text}");
    }
}

fn assert_unrepeatable(failure: &Failure, parts: &[&str]) {
    assert_eq!(failure.kind(), FailureKind::Unrepeatable, "{failure}");
    assert!(!failure.to_string().contains("SIM_SEED"), "{failure}");
    assert_says(failure, parts);
}

#[test]
fn a_seed_is_offered_only_once_it_has_replayed() {
    let runs = Cell::new(0);
    let test = async |_| {
        runs.update(|runs| runs + 1);
        Err("always".into())
    };
    let unchecked = run(3, test).unwrap_err();
    assert!(!unchecked.to_string().contains("SIM_SEED"), "{unchecked}");
    let checked = search(3..9, test).unwrap_err();
    assert_eq!((checked.kind(), runs.get()), (FailureKind::Error, 22));
    assert_says(&checked, &["replay it with SIM_SEED=3"]);
}

#[test]
fn runs_that_differ_show_where_they_part() {
    let mut runs = 0;
    let failure = search(0..1, async |sim| {
        // The first few replays agree by chance.
        runs += 1;
        sim.note("alike");
        sim.sleep(SECOND).await;
        sim.note(if runs < 5 { "heads" } else { "tails" });
        Err("either way".into())
    });
    let parts = [
        "seed 0 failed after 1.000s: either way",
        "both    0:00:00.000000  alike",
        "first   0:00:01.000000  heads",
        "second  0:00:01.000000  tails",
        "HashMap",
    ];
    assert_unrepeatable(&failure.unwrap_err(), &parts);
}

#[test]
fn a_failure_that_passes_the_second_time_says_so() {
    let mut is_first = true;
    let failure = search(0..1, async |_| {
        assert!(!std::mem::take(&mut is_first), "only once");
        Ok(())
    });
    let parts = ["only once", "another run of this seed passed"];
    assert_unrepeatable(&failure.unwrap_err(), &parts);
}

#[test]
fn long_runs_are_compared_in_bounded_memory() {
    let mut runs = 0;
    let failure = search(0..1, async |sim| {
        runs += 1;
        for step in 0..70_000 {
            sim.note(if step > 68_000 { runs } else { 0 });
            if step % 1000 == 0 {
                sim.sleep(MILLISECOND).await;
            }
        }
        Err("at last".into())
    });
    let parts = [
        "first   0:00:00.069000  1",
        "second  0:00:00.069000  2",
        "not kept",
    ];
    assert_unrepeatable(&failure.unwrap_err(), &parts);
}

fn on_a_thread(work: impl FnOnce() + Send + 'static) {
    let thread = thread::Builder::new().name("worker".into());
    thread.spawn(work).unwrap().join().unwrap();
}

#[test]
fn another_thread_is_named_with_what_it_did() {
    let woken = search(0..1, async |sim| {
        let (sender, receiver) = oneshot::channel::<()>();
        (sim.host("node")?).spawn("waiter", async { receiver.await.unwrap() });
        sim.sleep(SECOND).await;
        on_a_thread(|| sender.send(()).unwrap());
        pending().await
    });
    let parts = [r#"another thread, "worker", woke "waiter""#];
    assert_unrepeatable(&woken.unwrap_err(), &parts);

    let used = run(0, async |sim| {
        let host = sim.host("node")?;
        on_a_thread(move || host.fill_random(&mut [0]));
        Ok(())
    });
    assert_unrepeatable(&used.unwrap_err(), &["used a simulated host"]);
}

async fn talk(sim: Sim) -> Outcome {
    let (client, node) = two_hosts(&sim)?;
    let (mut ours, mut theirs) = connect(&client, &node, Transport::Tcp).await?;
    pass(&mut ours, &mut theirs, b"height?\n").await?;
    pass(&mut ours, &mut theirs, &[0xfe; 100]).await?;
    node.spawn("replier", async move {
        theirs.send(b"12").unwrap();
        theirs.flush().await.unwrap();
        theirs.reset();
    });
    assert!(ours.fill(3).await.is_err());

    let mut listener = node.listen(Transport::WebSocket, 80)?;
    let address = listener.address().clone().with_path("/sesame")?;
    let options = DialOptions::default().with_header("A", "sesame")?;
    let dial = client.connect_messages(&address, options);
    let (socket, _accepted) = join(dial, listener.accept()).await;
    let mut socket = socket?;
    socket.send(r#"{"id":1}"#).await?;
    socket.flush().await?;
    Err("enough".into())
}

#[test]
fn the_last_events_have_tasks_payloads_and_reasons_but_no_handshake() {
    let failure = run(0, talk).unwrap_err();
    let parts = [
        r"#1 client (the test) writes `height?\n`",
        "fefe… (100 bytes)",
        "#1 node (replier) writes `12`",
        "#1 node: reset locally: the caller gave it up",
        "#1 client: reset by the peer",
        r#"#2 client (the test) writes text `{"id":1}`"#,
    ];
    assert_says(&failure, &parts);
    assert!(!failure.to_string().contains("sesame"), "{failure}");
}
