//! The faults of a phone, and the stock mix.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use backend_sim::{Fault, SimStream};
use futures::future::join;
use platform_core::{
    Address,
    ConnectErrorKind::{TimedOut, Unreachable},
    DialOptions, ResetKind,
    Transport::{Tcp, WebRtcDirect, WebSocket},
    prelude::*,
};

use crate::{MILLISECOND, MINUTE, SECOND, check, connect, dial_error, pass, two_hosts};

async fn assert_lost(stream: &mut SimStream) {
    assert!(stream.fill(1).await.is_err());
    let kind = stream.status().reset.unwrap().kind();
    assert_eq!(kind, ResetKind::ConnectionLost);
}

#[test]
fn one_connection_is_forgotten_in_silence_and_the_seed_picks_it() {
    let mut picked = BTreeSet::new();
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let mut pairs = [
            connect(&client, &node, Tcp).await?,
            connect(&client, &node, Tcp).await?,
        ];
        sim.schedule(&Fault::forget_connection(&client), SECOND, SECOND);
        sim.sleep(3 * SECOND).await;
        let mut dead = Vec::new();
        for (place, (ours, theirs)) in pairs.iter_mut().enumerate() {
            let passing = pass(ours, theirs, b"hello");
            dead.extend(sim.timeout(SECOND, passing).await.err().map(|_| place));
        }
        assert_eq!(dead.len(), 1);
        picked.insert(dead[0]);
        let (mut ours, mut theirs) = connect(&client, &node, Tcp).await?;
        pass(&mut ours, &mut theirs, b"a new one works").await?;
        assert_lost(&mut pairs[dead[0]].0).await;
        assert_eq!(sim.now().since_origin().as_secs(), 61);
        Ok(())
    });
    assert_eq!(picked.len(), 2);
}

#[test]
fn a_change_of_network_gives_a_new_address_and_ends_every_connection() {
    let mut seconds_to_notice = BTreeSet::new();
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let (mut ours, mut theirs) = connect(&client, &node, Tcp).await?;
        let (mut inner, mut outer) = connect(&client, &client, Tcp).await?;
        let (listener, old, began) = (client.listen(Tcp, 2)?, client.ip(), sim.now());
        sim.inject(&Fault::change_network(&client));
        assert_ne!(client.ip(), old);
        assert_lost(&mut ours).await;
        seconds_to_notice.insert((sim.now() - began).as_secs());
        assert!(sim.timeout(MINUTE, theirs.fill(1)).await.is_err());
        pass(&mut inner, &mut outer, b"loopback is spared").await?;

        let (_ours, theirs) = connect(&client, &node, Tcp).await?;
        assert_eq!(theirs.details().peer_address.unwrap().ip(), client.ip());
        assert_eq!(dial_error(&node, listener.address()).await, None);
        let stale = Address::tcp(old, 2);
        assert_eq!(dial_error(&node, &stale).await, Some(Unreachable));
        Ok(())
    });
    assert_eq!(seconds_to_notice, [0, 60].into());
}

#[test]
fn a_suspended_host_runs_no_task_while_its_peers_and_clocks_go_on() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let ticks = [client.clone(), node].map(|host| {
            let ticks = Arc::new(Mutex::new(Vec::new()));
            let (kept, clock) = (ticks.clone(), sim.clone());
            host.spawn("tick", async move {
                loop {
                    clock.sleep(10 * SECOND).await;
                    let now = clock.now().since_origin().as_secs();
                    kept.lock().unwrap().push(now);
                }
            });
            ticks
        });
        let began = client.unix_time();
        sim.schedule(&Fault::suspend(&client), 15 * SECOND, 30 * SECOND);
        sim.sleep(59 * SECOND).await;
        assert_eq!(*ticks[0].lock().unwrap(), [10, 45, 55]);
        assert_eq!(*ticks[1].lock().unwrap(), [10, 20, 30, 40, 50]);
        assert_eq!(client.unix_time() - began, 59 * SECOND);
        Ok(())
    });
}

#[test]
fn a_suspension_stops_a_client_that_the_test_awaits() {
    for transport in [Tcp, WebSocket] {
        check(async |sim| {
            let (client, node) = two_hosts(&sim)?;
            let (mut ours, mut theirs) = connect(&client, &node, transport).await?;
            let began = sim.now();
            sim.schedule(&Fault::suspend(&client), MILLISECOND, 10 * MINUTE);
            let sleeping = async {
                client.sleep(SECOND).await;
                (sim.now() - began).as_secs()
            };
            let reading = async {
                pass(&mut theirs, &mut ours, b"news").await.unwrap();
                (sim.now() - began).as_secs()
            };
            assert_eq!(join(sleeping, reading).await, (600, 600));
            pass(&mut ours, &mut theirs, b"still there").await
        });
    }
}

#[test]
fn webrtc_does_not_outlast_a_long_suspension() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let mut listener = node.listen(WebRtcDirect, 1)?;
        let dial = client.connect_multistream(listener.address(), DialOptions::default());
        let mut ours = dial.await?;
        let (_handshake, theirs) = join(ours.open(), listener.accept_connection()).await;
        let began = sim.now();
        sim.inject(&Fault::suspend(&client));
        let reset = theirs?.accept().await.unwrap_err();
        assert_eq!(reset.kind(), ResetKind::ConnectionLost);
        assert_eq!(sim.now() - began, 30 * SECOND);
        Ok(())
    });
}

#[test]
fn a_one_way_partition_stops_one_direction_and_every_dial() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let (mut ours, mut theirs) = connect(&client, &node, Tcp).await?;
        let (inward, outward) = (client.listen(Tcp, 2)?, node.listen(Tcp, 2)?);
        let fault = Fault::one_way_partition([&client], [&node]);
        sim.inject(&fault);
        ours.send(b"held")?;
        ours.flush().await?;
        pass(&mut theirs, &mut ours, b"passes").await?;
        assert_eq!(dial_error(&client, outward.address()).await, Some(TimedOut));
        assert_eq!(dial_error(&node, inward.address()).await, Some(TimedOut));
        sim.heal(&Fault::one_way_partition([&node], [&client]));
        assert!(sim.timeout(SECOND, theirs.fill(1)).await.is_err());
        sim.heal(&fault);
        assert_eq!(theirs.fill(4).await?, Some(&b"held"[..]));
        sim.sleep(10 * MINUTE).await;

        sim.inject(&fault);
        assert_lost(&mut ours).await;
        Ok(())
    });
}

#[test]
fn a_lag_delays_packets_up_to_its_bound() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let (mut ours, mut theirs) = connect(&client, &node, Tcp).await?;
        let lag = Fault::lag(&node, SECOND);
        let mut slowest = async || {
            let mut slowest = Duration::ZERO;
            for _ in 0..30 {
                let began = sim.now();
                pass(&mut ours, &mut theirs, b"x").await.unwrap();
                slowest = slowest.max(sim.now() - began);
            }
            slowest.as_millis()
        };
        sim.inject(&lag);
        assert!((500..=1025).contains(&slowest().await));
        sim.heal(&lag);
        assert!(slowest().await <= 25);
        Ok(())
    });
}

#[test]
fn the_stock_mix_has_every_fault_and_leaves_the_hosts_sound() {
    let mut events = String::new();
    for seed in 0..150 {
        let trace = backend_sim::run(seed, async |sim| {
            let ((client, node), booted) = (two_hosts(&sim)?, sim.host("booted")?);
            booted.boot("idle", |_| async {});
            let (_listener, address) = (node.listen(Tcp, 1)?, Address::tcp(node.ip(), 1));
            sim.mix_faults(MINUTE);
            sim.sleep(MINUTE).await;
            for host in [client, booted] {
                assert_eq!(host.unix_time(), sim.unix_time());
                assert_eq!(dial_error(&host, &address).await, None);
            }
            Ok(())
        });
        events += &trace.unwrap().to_string();
    }
    for kind in [
        "a partition",
        "a one-way partition",
        "a black hole",
        "a lag",
        "a forgotten connection",
        "a change of network at client",
        "a suspension",
        "refusals by node",
        "a reset",
        "a crash of booted",
        "failing look-ups",
        "a clock",
    ] {
        assert!(events.contains(&format!("injected: {kind}")), "{kind}");
    }
}
