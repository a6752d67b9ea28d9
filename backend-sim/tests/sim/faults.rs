use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use backend_sim::{FailureKind, Fault, Link, Sim, SimPlatform, SimStream};
use platform_core::{
    Address,
    ConnectErrorKind::{Lookup, Refused, TimedOut},
    DialOptions, ResetKind,
    Transport::{Tcp, WebRtcDirect},
    prelude::*,
};

use crate::{MINUTE, SECOND, check, connect, connect_with, dial_error, pass, two_hosts};

/// Leaves an outage to the system's time-outs.
fn unprobed() -> DialOptions {
    DialOptions::default().without_keep_alive()
}

async fn reset_of(stream: &mut SimStream) -> ResetKind {
    assert!(stream.fill(1).await.is_err());
    stream.status().reset.unwrap().kind()
}

#[test]
fn a_partition_holds_bytes_until_it_is_healed_and_spares_others() {
    check(async |sim| {
        let ((client, node), other) = (two_hosts(&sim)?, sim.host("other")?);
        let (mut ours, mut theirs) = connect_with(&client, &node, Tcp, unprobed()).await?;
        ours.send(b"in flight")?;
        ours.flush().await?;
        let partition = Fault::partition([&client], [&node]);
        sim.inject(&partition);
        sim.inject(&partition);
        assert_eq!(
            dial_error(&client, &node.address(Tcp, 1)?).await,
            Some(TimedOut)
        );
        connect(&other, &node, Tcp).await?;
        sim.heal(&partition);
        assert!(sim.timeout(MINUTE, theirs.fill(1)).await.is_err());
        sim.heal(&Fault::partition([&node], [&client]));
        assert_eq!(theirs.fill(9).await?, Some(&b"in flight"[..]));
        // The timer by which it would have given up is gone.
        sim.sleep(60 * MINUTE).await;
        pass(&mut theirs, &mut ours, b"back").await
    });
}

#[test]
fn a_long_outage_resets_only_an_end_that_can_tell() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let (mut sender, mut idle) = connect_with(&client, &node, Tcp, unprobed()).await?;
        let listener = node.listen(Tcp, 2)?;
        let request = DialOptions::default().with_keep_alive(MINUTE, 10 * SECOND)?;
        let mut probing = client.connect_stream(listener.address(), request).await?;
        let (hole, start) = (Fault::black_hole(&node), sim.now());
        sim.inject(&hole);
        sender.send(b"x")?;
        sender.flush().await?;
        assert_eq!(reset_of(&mut probing).await, ResetKind::ConnectionLost);
        assert_eq!((sim.now() - start).as_secs(), 70);
        assert_eq!(reset_of(&mut sender).await, ResetKind::ConnectionLost);
        assert_eq!((sim.now() - start).as_secs(), 900);
        sim.heal(&hole);
        assert!(sim.timeout(60 * MINUTE, idle.fill(1)).await.is_err());
        idle.send(b"x")?;
        assert_eq!(reset_of(&mut idle).await, ResetKind::Peer);
        Ok(())
    });
}

#[test]
fn webrtc_outlasts_a_short_outage_and_not_a_long_one() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let mut listener = node.listen(WebRtcDirect, 1)?;
        let mut ours =
            (client.connect_multistream(listener.address(), DialOptions::default())).await?;
        ours.open_substream()?;
        let (_handshake, _theirs) =
            futures::future::join(ours.next_substream(), listener.accept_connection()).await;
        let start = sim.now();
        sim.schedule(&Fault::black_hole(&node), SECOND, 29 * SECOND);
        sim.schedule(&Fault::black_hole(&node), MINUTE, MINUTE);
        assert_eq!(
            ours.next_substream().await.unwrap_err().kind(),
            ResetKind::ConnectionLost
        );
        assert_eq!(sim.now() - start, 90 * SECOND);
        Ok(())
    });
}

#[test]
fn refusals_spare_connections_and_a_reset_does_not() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let (mut ours, mut theirs) = connect(&client, &node, Tcp).await?;
        let listener = node.listen(Tcp, 2)?;
        sim.inject(&Fault::refuse(&node));
        assert_eq!(dial_error(&client, listener.address()).await, Some(Refused));
        pass(&mut ours, &mut theirs, b"still").await?;
        sim.heal(&Fault::refuse(&node));
        sim.inject(&Fault::reset(&node));
        assert_eq!(reset_of(&mut ours).await, ResetKind::Peer);
        assert_eq!(reset_of(&mut theirs).await, ResetKind::Peer);
        assert_eq!(dial_error(&client, listener.address()).await, None);
        Ok(())
    });
}

#[test]
fn a_crash_is_silent_and_a_restart_boots_again() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let (boots, token) = (Arc::new(AtomicUsize::new(0)), Arc::new(()));
        let counter = boots.clone();
        node.boot("server", move |host| {
            counter.fetch_add(1, SeqCst);
            async move {
                let (mut listener, mut kept) = (host.listen(Tcp, 1).unwrap(), Vec::new());
                loop {
                    kept.push(listener.accept().await.unwrap());
                }
            }
        });
        let (held, sleep) = (token.clone(), sim.sleep(Duration::MAX));
        node.spawn("other", async move { (sleep.await, drop(held)).0 });
        let address = node.address(Tcp, 1)?;
        let mut old = client.connect_stream(&address, unprobed()).await?;

        sim.inject(&Fault::crash(&node));
        assert!(node.listen(Tcp, 2).is_err());
        assert_eq!(dial_error(&client, &address).await, Some(TimedOut));
        assert_eq!(Arc::strong_count(&token), 1);
        sim.heal(&Fault::crash(&node));
        assert!(sim.timeout(MINUTE, old.fill(1)).await.is_err());
        old.send(b"anyone?")?;
        assert_eq!(reset_of(&mut old).await, ResetKind::Peer);
        assert_eq!(
            (dial_error(&client, &address).await, boots.load(SeqCst)),
            (None, 2)
        );
        Ok(())
    });
}

#[test]
fn look_ups_fail_for_one_host_and_addresses_still_work() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let listener = node.listen(Tcp, 1)?;
        sim.inject(&Fault::fail_look_ups(&client));
        assert_eq!(dial_error(&client, listener.address()).await, Some(Lookup));
        assert_eq!(dial_error(&client, &Address::tcp(node.ip(), 1)).await, None);
        assert_eq!(dial_error(&node, listener.address()).await, None);
        Ok(())
    });
}

#[test]
fn a_wall_clock_moves_alone() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let start = sim.unix_time();
        sim.schedule(&Fault::clock_behind(&client, 60 * MINUTE), SECOND, MINUTE);
        sim.inject(&Fault::clock_ahead(&node, MINUTE));
        client.sleep(2 * SECOND).await;
        assert_eq!(client.now().since_origin(), 2 * SECOND);
        assert_eq!(client.unix_time(), start + 2 * SECOND - 60 * MINUTE);
        assert_eq!(node.unix_time(), start + 2 * SECOND + MINUTE);
        client.sleep(MINUTE).await;
        assert_eq!(client.unix_time(), sim.unix_time());
        Ok(())
    });
}

#[test]
fn scattered_faults_happen_and_are_over_in_time() {
    check(async |sim| {
        let host = sim.host("host")?;
        sim.scatter(
            &[Fault::clock_ahead(&host, SECOND)],
            20,
            MINUTE,
            10 * SECOND,
        );
        let mut skewed = 0;
        for _ in 0..60 {
            skewed += u32::from(host.unix_time() != sim.unix_time());
            sim.sleep(SECOND).await;
        }
        assert!(skewed > 10);
        assert_eq!(host.unix_time(), sim.unix_time());
        Ok(())
    });
}

/// Whatever the faults, a reader gets a prefix of what was sent, and a clean end only after all of it.
#[test]
fn no_mix_of_faults_damages_a_stream() {
    let (mut whole, mut broken) = (0, 0);
    let searched = backend_sim::search(0..300, async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let (mut ours, mut theirs) = connect_with(&client, &node, Tcp, unprobed()).await?;
        let faults = [Fault::black_hole, Fault::crash, Fault::reset, Fault::refuse];
        let faults: Vec<_> = faults.iter().flat_map(|f| [f(&client), f(&node)]).collect();
        sim.scatter(&faults, 2, 60 * MINUTE, 20 * MINUTE);
        let clock = sim.clone();
        client.spawn("send", async move {
            for byte in 0..50 {
                let _ = (ours.send(&[byte]), ours.flush().await);
                clock.sleep(MINUTE).await;
            }
            let _ = ours.close().await;
        });
        let mut read = 0;
        while let Ok(Ok(next)) = sim.timeout(120 * MINUTE, theirs.fill(1)).await {
            let Some(&[byte, ..]) = next else {
                assert_eq!(read, 50);
                whole += 1;
                return Ok(());
            };
            assert_eq!(byte, read);
            read += 1;
            theirs.consume(1)?;
        }
        broken += 1;
        Ok(())
    });
    searched.unwrap();
    assert!(whole > 20 && broken > 20, "{whole} whole, {broken} broken");
}

#[test]
fn a_crash_undoes_a_shutdown() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let listener = node.listen(Tcp, 1)?;
        client.shutdown(SECOND).await;
        assert!(dial_error(&client, listener.address()).await.is_some());
        sim.schedule(&Fault::crash(&client), SECOND, SECOND);
        sim.sleep(MINUTE).await;
        assert_eq!(dial_error(&client, listener.address()).await, None);
        Ok(())
    });
}

#[test]
fn a_host_of_another_run_fails_the_run_and_is_named() {
    let mut earlier = None;
    let first = backend_sim::run(0, async |sim| {
        earlier = Some(two_hosts(&sim)?);
        Ok(())
    });
    first.unwrap();
    let (client, node) = earlier.unwrap();
    let uses: [fn(&Sim, &SimPlatform); 5] = [
        |sim, host| sim.schedule(&Fault::crash(host), SECOND, SECOND),
        |sim, host| sim.inject(&Fault::partition([host], [host])),
        |sim, host| sim.heal(&Fault::suspend(host)),
        |sim, host| sim.scatter(&[Fault::reset(host)], 1, SECOND, SECOND),
        |sim, host| sim.set_link(host, host, Link::new(SECOND)),
    ];
    // The later run has another host under the first one's number, and none under the second's.
    for host in [client, node] {
        let cause = format!("the host {} is from another run", host.name());
        for use_it in uses {
            let later = backend_sim::run(0, async |sim| {
                sim.host("wallet")?;
                let refusal = sim.set_name("seed", [&host]).unwrap_err();
                assert!(refusal.to_string().starts_with(&cause));
                use_it(&sim, &host);
                sim.sleep(MINUTE).await;
                Ok(())
            });
            let failure = later.unwrap_err();
            assert_eq!(failure.kind(), FailureKind::Error);
            assert!(failure.message().starts_with(&cause), "{failure}");
        }
    }
}
