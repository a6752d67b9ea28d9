//! A shutdown whose future does not live to its end.

use backend_sim::Fault;
use platform_core::{ResetKind, Transport::Tcp, prelude::*};

use crate::{MILLISECOND, SECOND, check, connect, two_hosts};

#[test]
fn the_grace_ends_on_time_when_a_platform_task_awaits_it() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let (mut dropped, _theirs) = connect(&client, &node, Tcp).await?;
        sim.inject(&Fault::black_hole(&node));
        dropped.send(b"never acknowledged")?;
        drop(dropped);

        let inner = client.clone();
        client.spawn("quit", async move { inner.shutdown(SECOND).await });
        sim.sleep(SECOND - MILLISECOND).await;
        let counts = client.counts();
        assert_eq!((counts.tasks(), counts.lingering()), (0, 1));
        sim.sleep(2 * MILLISECOND).await;
        let counts = client.counts();
        assert_eq!((counts.streams(), counts.lingering()), (0, 0));
        Ok(())
    });
}

#[test]
fn a_stream_that_is_held_resets_at_the_end_of_that_grace() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let (mut held, _theirs) = connect(&client, &node, Tcp).await?;
        let (inner, began) = (client.clone(), sim.now());
        client.spawn("quit", async move { inner.shutdown(SECOND).await });
        assert!(held.fill(1).await.is_err());
        assert_eq!(sim.now() - began, SECOND);
        let reset = held.status().reset.unwrap();
        assert_eq!(reset.kind(), ResetKind::ConnectionLost);
        assert_eq!(reset.message(), "the platform has shut down");
        Ok(())
    });
}
