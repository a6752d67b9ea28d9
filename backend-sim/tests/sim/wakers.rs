//! Whoever polled last is woken.

use futures::{StreamExt as _, channel::oneshot, stream::FuturesUnordered};
use platform_core::{Transport, prelude::*};

use crate::{SECOND, check, connect, two_hosts};

/// Other tasks come and go, so that at some point a reader's waker is put where the last one's was.
#[test]
fn a_stream_that_outlives_its_task_wakes_the_next() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let (mut ours, mut theirs) = connect(&client, &node, Transport::Tcp).await?;
        for byte in 0..20 {
            for _ in 0..byte % 5 {
                let (done, is_done) = oneshot::channel();
                client.spawn("other", async { done.send(()).unwrap() });
                is_done.await?;
            }
            let (give_back, given_back) = oneshot::channel();
            client.spawn("reader", async move {
                assert_eq!(ours.fill(1).await.unwrap(), Some(&[byte][..]));
                ours.consume(1).unwrap();
                give_back.send(ours).unwrap();
            });
            sim.yield_now().await;
            theirs.send(&[byte])?;
            theirs.flush().await?;
            ours = given_back.await?;
        }
        Ok(())
    });
}

#[test]
fn a_waker_of_the_clients_own_takes_turns_with_the_tasks() {
    check(async |sim| {
        let (client, node) = two_hosts(&sim)?;
        let (mut ours, mut theirs) = connect(&client, &node, Transport::Tcp).await?;
        for byte in 0..4 {
            assert!(sim.timeout(SECOND, ours.fill(1)).await.is_err());
            theirs.send(&[byte])?;
            theirs.flush().await?;
            let read = async { ours.fill(1).await.unwrap().map(<[u8]>::to_vec) };
            let read = FuturesUnordered::from_iter([read]).next().await;
            assert_eq!(read.flatten(), Some(vec![byte]));
            ours.consume(1)?;
        }
        Ok(())
    });
}
