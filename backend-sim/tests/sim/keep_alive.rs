//! Rule 29 with the default times, which only virtual time makes quick and exact.

use std::{future::pending, time::Duration};

use backend_sim::{FailureKind, Fault, Link, Sim, SimPlatform, SimStream};
use futures::future::join;
use platform_core::{
    DialOptions, KeepAlive, Limits, Message, Messages, ReadError, ResetKind, SendError,
    Transport::{Tcp, WebSocket},
    prelude::*,
};

use crate::{MINUTE, Outcome, SECOND, check, connect, connect_with, two_hosts};

type Socket = Messages<SimStream>;

const HOUR: Duration = Duration::from_secs(3600);
const PROBE: &str = "are you there?";

/// The dialler's end and the listener's.
async fn open(
    client: &SimPlatform,
    node: &SimPlatform,
    options: DialOptions,
) -> Outcome<(Socket, Socket)> {
    let mut listener = node.listen(WebSocket, 80)?;
    let dial = client.connect_messages(listener.address(), options);
    let (dialled, accepted) = join(dial, listener.accept_messages()).await;
    Ok((dialled?, accepted?))
}

/// A host that pings, or a browser with a probe, and a server on the host that is given too.
async fn watched(
    sim: &Sim,
    is_browser: bool,
    limits: Limits,
) -> Outcome<(Socket, Socket, SimPlatform)> {
    let node = sim.host("node")?;
    let client = match is_browser {
        true => sim.browser("page")?,
        false => sim.host("client")?,
    };
    let (mut ours, theirs) =
        open(&client, &node, DialOptions::default().with_limits(limits)).await?;
    assert_eq!(ours.details().keep_alive.is_none(), is_browser);
    ours.set_probe(client, PROBE, KeepAlive::default())?;
    assert_eq!(ours.details().keep_alive, Some(KeepAlive::default()));
    Ok((ours, theirs, node))
}

/// Runs `test` with pings, and with a probe.
fn check_both(limits: Limits, test: impl AsyncFn(&Sim, Socket, Socket, SimPlatform) -> Outcome) {
    for is_browser in [false, true] {
        check(async |sim| {
            let (ours, theirs, node) = watched(&sim, is_browser, limits).await?;
            test(&sim, ours, theirs, node).await
        });
    }
}

/// Answers a probe with an empty text, and any other message with its length.
fn serve(node: &SimPlatform, mut socket: Socket) {
    node.spawn("server", async move {
        while let Ok(Some(message)) = socket.receive().await {
            let answer = match message {
                Message::Text(text) if text == PROBE => String::new(),
                other => other.as_bytes().len().to_string(),
            };
            socket.send(answer).await.unwrap();
        }
    });
}

/// The next message that answers no probe.
async fn answer(socket: &mut Socket) -> Result<Option<Message>, ReadError> {
    loop {
        match socket.receive().await? {
            Some(message) if message.as_bytes().is_empty() => {}
            other => return Ok(other),
        }
    }
}

async fn assert_lost(socket: &mut Socket) {
    let Err(ReadError::Reset(reset)) = socket.receive().await else {
        panic!("the socket was not reset");
    };
    assert_eq!(reset.kind(), ResetKind::ConnectionLost, "{reset}");
}

#[test]
fn a_frozen_server_is_given_up_after_a_minute() {
    check_both(Limits::default(), async |sim, mut ours, mut theirs, _| {
        // This leaves a waker behind, as though the server still read.
        ours.send("request").await?;
        join(ours.flush(), theirs.receive()).await.1?;
        let began = sim.now();
        assert_lost(&mut ours).await;
        assert_eq!((sim.now() - began).as_secs_f64().round(), 60.0);
        Ok(())
    });
}

#[test]
fn requests_that_a_frozen_servers_system_takes_do_not_keep_it() {
    check_both(Limits::default(), async |sim, mut ours, _theirs, _| {
        let began = sim.now();
        while ours.send("request").await.is_ok() {
            let _ = sim.timeout(SECOND, ours.receive()).await;
        }
        assert!(sim.now() - began < 70 * SECOND, "{:?}", sim.now() - began);
        assert_lost(&mut ours).await;
        Ok(())
    });
}

#[test]
fn an_upload_to_a_frozen_server_fails_and_what_had_come_stays_readable() {
    check_both(Limits::default(), async |sim, mut ours, mut theirs, _| {
        theirs.send("last words").await?;
        theirs.flush().await?;
        let began = sim.now();
        ours.send(vec![0; 4 << 20]).await?;
        assert!(matches!(ours.flush().await, Err(SendError::Reset(_))));
        assert!(sim.now() - began < 75 * SECOND, "{:?}", sim.now() - began);
        assert_eq!(ours.receive().await?, Some("last words".into()));
        assert_lost(&mut ours).await;
        Ok(())
    });
}

#[test]
fn a_quiet_server_is_kept() {
    let tiny = Limits::default().with_send_buffer(3).unwrap();
    for limits in [Limits::default(), tiny] {
        check_both(limits, async |sim, mut ours, theirs, node| {
            serve(&node, theirs);
            assert!(sim.timeout(HOUR, answer(&mut ours)).await.is_err());
            ours.send("four").await?;
            assert_eq!(answer(&mut ours).await?, Some("4".into()));
            Ok(ours.close().await?)
        });
    }
}

#[test]
fn a_server_behind_a_slow_link_is_kept() {
    // A ping knows what the peer has acknowledged. A probe relies on the allowance for hidden bytes.
    for (is_browser, rate) in [(false, 1000), (true, 32 << 10)] {
        check(async |sim| {
            sim.set_default_link(Link::default().with_bandwidth(rate)?.with_buffer(4 << 20)?);
            let (mut ours, theirs, node) = watched(&sim, is_browser, Limits::default()).await?;
            serve(&node, theirs);
            ours.send(vec![0; 5_000_000]).await?;
            assert_eq!(answer(&mut ours).await?, Some("5000000".into()));
            Ok(())
        });
    }
}

#[test]
fn a_caller_that_sleeps_between_long_sends_keeps_its_server() {
    check_both(Limits::default(), async |sim, mut ours, theirs, node| {
        serve(&node, theirs);
        for _ in 0..5 {
            ours.send(vec![0; 256 << 10]).await?;
            sim.sleep(5 * MINUTE).await;
        }
        for _ in 0..5 {
            assert_eq!(answer(&mut ours).await?, Some("262144".into()));
        }
        Ok(())
    });
}

#[test]
fn a_pause_of_both_ends_with_a_probe_under_way_is_excused() {
    check_both(Limits::default(), async |sim, mut ours, theirs, node| {
        assert!(sim.timeout(31 * SECOND, ours.receive()).await.is_err());
        sim.sleep(HOUR).await;
        // We run again before the server does.
        assert!(sim.timeout(10 * SECOND, ours.receive()).await.is_err());
        serve(&node, theirs);
        assert!(sim.timeout(HOUR, answer(&mut ours)).await.is_err());
        Ok(())
    });
}

#[test]
fn a_full_buffer_is_no_silence() {
    let limits = Limits::default().with_read_buffer(4).unwrap();
    check_both(limits, async |sim, mut ours, mut theirs, node| {
        theirs.send("more than fits").await?;
        theirs.flush().await?;
        ours.send(vec![0; 1 << 20]).await?;
        assert!(sim.timeout(HOUR, ours.flush()).await.is_err());
        serve(&node, theirs);
        assert_eq!(answer(&mut ours).await?, Some("more than fits".into()));
        assert_eq!(answer(&mut ours).await?, Some("1048576".into()));
        Ok(())
    });
}

#[test]
fn a_slow_answer_to_our_close_is_no_silence() {
    let limits = Limits::default().with_connect_timeout(HOUR).unwrap();
    check_both(limits, async |sim, mut ours, mut theirs, _| {
        let late = async {
            sim.sleep(10 * MINUTE).await;
            theirs.close().await
        };
        assert_eq!(join(ours.close(), late).await, (Ok(()), Ok(())));
        Ok(())
    });
}

#[test]
fn a_probe_never_takes_the_room_that_ready_has_promised() {
    check(async |sim| {
        let limits = Limits::default().with_send_buffer(3)?;
        sim.set_default_link(Link::default().with_buffer(256)?);
        let (mut ours, mut theirs, _) = watched(&sim, true, limits).await?;
        // The server reads nothing yet, so the probe cannot all leave.
        while sim.timeout(SECOND, ours.flush()).await.is_ok() {
            ours.send("").await?;
        }
        ours.ready().await?;
        assert!(sim.timeout(35 * SECOND, ours.receive()).await.is_err());
        ours.try_send("ours")?;
        drop(ours);
        for expected in [Some(PROBE.into()), Some("ours".into()), None] {
            assert_eq!(answer(&mut theirs).await?, expected);
        }
        Ok(())
    });
}

#[test]
fn a_probe_needs_times_above_zero() {
    check(async |sim| {
        let (mut ours, _theirs, _) = watched(&sim, true, Limits::default()).await?;
        let mut times = KeepAlive::default();
        times.answer = Duration::ZERO;
        let error = ours.set_probe(sim, PROBE, times).unwrap_err();
        assert_eq!(error.option(), "keep_alive");
        Ok(())
    });
}

#[test]
fn an_outage_is_noticed_with_no_settings_unless_that_is_turned_off() {
    for transport in [Tcp, WebSocket] {
        check(async |sim| {
            let (client, node) = two_hosts(&sim)?;
            let (mut probing, _first) = connect(&client, &node, transport).await?;
            let options = DialOptions::default().without_keep_alive();
            let (mut idle, _second) = connect_with(&client, &node, transport, options).await?;
            let began = sim.now();
            sim.inject(&Fault::black_hole(&node));
            assert!(probing.fill(1).await.is_err());
            assert_eq!((sim.now() - began).as_secs_f64().round(), 60.0);
            assert_eq!(idle.details().keep_alive, None);
            assert!(sim.timeout(HOUR, idle.fill(1)).await.is_err());
            Ok(())
        });
    }
}

#[test]
fn pings_that_are_answered_hide_no_deadlock() {
    for is_reading in [true, false] {
        let run = backend_sim::run(1, async |sim| {
            let (mut ours, theirs, node) = watched(&sim, false, Limits::default()).await?;
            serve(&node, theirs);
            // A wait that was given up leaves the keep-alive's timer set.
            assert!(sim.timeout(100 * SECOND, ours.receive()).await.is_err());
            if is_reading {
                ours.receive().await?;
            }
            pending().await
        });
        let failure = run.unwrap_err();
        let outcome = (failure.kind(), failure.trace().elapsed().as_secs());
        assert_eq!(outcome, (FailureKind::Deadlock, 100), "{failure}");
        let names = r#"the test, "server" on node"#;
        assert!(failure.message().ends_with(names), "{failure}");
    }
}

#[test]
fn a_wait_that_a_keep_alive_will_end_is_no_deadlock() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let (mut kept, theirs) = open(&client, &node, DialOptions::default()).await?;
        serve(&node, theirs);
        client.spawn("reader", async move { drop(kept.receive().await) });
        let other = sim.host("other")?;
        let (mut ours, theirs) = open(&client, &other, DialOptions::default()).await?;
        serve(&other, theirs);
        sim.inject(&Fault::black_hole(&other));
        assert_lost(&mut ours).await;
        Ok(())
    });
}
