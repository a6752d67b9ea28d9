use std::{collections::BTreeSet, time::Duration};

use backend_sim::{Link, SimStream};
use futures::future::{try_join, try_join_all};
use platform_core::{Transport::Tcp, prelude::*};

use crate::{MILLISECOND, MINUTE, Outcome, SECOND, check, connect, pass, two_hosts};

async fn transfer((mut from, mut to): (SimStream, SimStream), size: usize) -> Outcome {
    let bytes: Vec<_> = (0..size).map(|index| (index % 251) as u8).collect();
    let sending = async {
        from.send_from(&mut &bytes[..]).await?;
        from.close_send();
        Ok(from.flush().await?)
    };
    let receiving = async {
        let mut all = Vec::new();
        while let Some(part) = to.fill(1).await? {
            all.extend_from_slice(part);
            let length = part.len();
            to.consume(length)?;
        }
        Outcome::Ok(all)
    };
    assert!(try_join(sending, receiving).await?.1 == bytes);
    Ok(())
}

#[test]
fn bytes_take_the_delay_and_some_of_the_jitter() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let (mut ours, mut theirs) = connect(&client, &node, Tcp).await?;
        sim.set_link(&client, &node, Link::new(SECOND).with_jitter(SECOND));
        let mut times = BTreeSet::new();
        for _ in 0..20 {
            let start = sim.now();
            pass(&mut theirs, &mut ours, b"x").await?;
            times.insert(sim.now() - start);
        }
        assert_eq!(times.range(SECOND..2 * SECOND).count(), 20);
        // Jitter does not reorder.
        transfer((ours, theirs), 300_000).await
    });
}

#[test]
fn each_loss_costs_a_round_trip() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let (mut ours, mut theirs) = connect(&client, &node, Tcp).await?;
        sim.set_default_link(Link::new(SECOND).with_loss(0.5)?);
        let start = sim.now();
        for _ in 0..100 {
            pass(&mut ours, &mut theirs, b"x").await?;
        }
        assert!((50..200).contains(&sim.lost_packets()));
        assert_eq!((sim.now() - start).as_secs(), 100 + 2 * sim.lost_packets());
        Ok(())
    });
}

#[test]
fn connections_share_the_bandwidth() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        sim.set_default_link(Link::new(MILLISECOND).with_bandwidth(10_000)?);
        let pairs = [
            connect(&client, &node, Tcp).await?,
            connect(&client, &node, Tcp).await?,
        ];
        let start = sim.now();
        try_join_all(pairs.map(|pair| transfer(pair, 50_000))).await?;
        assert_eq!((sim.now() - start).as_millis(), 10_001);
        Ok(())
    });
}

#[test]
fn a_peer_that_does_not_read_stops_the_sender_at_the_buffer() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        sim.set_default_link(Link::default().with_buffer(1000)?);
        let (mut ours, mut theirs) = connect(&client, &node, Tcp).await?;
        ours.send(&[7; 5000])?;
        assert!(sim.timeout(MINUTE, ours.flush()).await.is_err());
        assert_eq!(ours.status().unflushed, 4000);
        let (flushed, read) = futures::future::join(ours.flush(), theirs.fill(5000)).await;
        assert_eq!((flushed?, read?), ((), Some(&[7; 5000][..])));
        Ok(())
    });
}

#[test]
fn some_writes_arrive_in_pieces() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let (mut ours, mut theirs) = connect(&client, &node, Tcp).await?;
        let mut short_reads = 0;
        for _ in 0..100 {
            ours.send(&[0; 100])?;
            ours.flush().await?;
            short_reads += u32::from(theirs.fill(1).await?.unwrap().len() < 100);
            theirs.fill(100).await?;
            theirs.consume(100)?;
        }
        assert!((1..50).contains(&short_reads));
        Ok(())
    });
}

#[test]
fn a_drop_delivers_flushed_bytes_and_a_reset_loses_them() {
    for resets in [false, true] {
        check(async |sim| {
            let (client, node) = two_hosts(&sim)?;
            let (mut ours, mut theirs) = connect(&client, &node, Tcp).await?;
            ours.send_from(&mut &vec![0; 200_000][..]).await?;
            ours.flush().await?;
            if resets {
                ours.reset();
            }
            drop(ours);
            while let Ok(Some(part)) = theirs.fill(1).await {
                let length = part.len();
                theirs.consume(length)?;
            }
            let received = theirs.details().bytes_received;
            assert_eq!(theirs.status().reset.is_some(), resets);
            assert!(if resets {
                received < 100_000
            } else {
                received == 200_000
            });
            Ok(())
        });
    }
}

#[test]
fn a_senseless_link_is_refused() {
    assert!(Link::default().with_bandwidth(0).is_err());
    assert!(Link::default().with_buffer(0).is_err());
    for chance in [-0.1, 1.0, f64::NAN] {
        assert!(Link::default().with_loss(chance).is_err());
    }
}

#[test]
fn a_new_link_has_no_jitter_and_the_default_has_five_milliseconds() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let (mut ours, mut theirs) = connect(&client, &node, Tcp).await?;
        for (link, expected) in [
            (Link::new(20 * MILLISECOND), vec![20]),
            (Link::default(), vec![20, 21, 22, 23, 24]),
        ] {
            sim.set_default_link(link);
            let mut times = BTreeSet::new();
            for _ in 0..100 {
                let began = sim.now();
                pass(&mut ours, &mut theirs, b"x").await?;
                times.insert((sim.now() - began).as_millis());
            }
            assert_eq!(Vec::from_iter(times), expected);
        }
        Ok(())
    });
}

/// A real system still holds what the peer's window has no room for, and a reset discards that.
#[test]
fn a_byte_for_a_closed_socket_costs_the_tail_that_had_not_left() {
    const LENGTH: usize = 200_000;
    for (replies, pause) in [(false, SECOND), (true, SECOND), (true, Duration::ZERO)] {
        check(async |sim| {
            let (client, node) = two_hosts(&sim)?;
            let (mut ours, mut theirs) = connect(&client, &node, Tcp).await?;
            for _ in 0..LENGTH / 1000 {
                ours.send(&[7; 1000])?;
                ours.flush().await?;
            }
            ours.close_send();
            ours.flush().await?;
            drop(ours);
            // Its lingering ends, and the socket is closed.
            sim.sleep(120 * SECOND).await;
            if replies {
                theirs.send(b"!")?;
                theirs.flush().await?;
            }
            sim.sleep(pause).await;
            let mut read = 0;
            let is_clean = loop {
                match theirs.fill(1).await {
                    Ok(Some(bytes)) => {
                        let length = bytes.len();
                        read += length;
                        theirs.consume(length)?;
                    }
                    end => break end.is_ok(),
                }
            };
            assert_eq!((is_clean, read == LENGTH), (!replies, !replies), "{read}");
            Ok(())
        });
    }
}
