//! The caller's poll drives everything, and nothing else changes a stream (rules 1, 2 and 4).

use std::task::Poll;

use futures::FutureExt;
use platform_core::{Ended, ReceiveState, Stream, StreamExt};
use platform_peer::{Step, Until};

use super::websocket::{PING, frame};
use crate::{
    check::{Check, Succeed, ensure, equal},
    lab::{Lab, QUIET},
    pair::Pair,
    wakes::Wakes,
};

pub(crate) async fn a_wait_to_read_also_sends(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([Step::AwaitReceived(100_000), Step::Send(1)])
        .await?;
    pair.put(100_000)?;
    let reply = lab.expect("`fill` to flush the request", pair.stream.fill(1));
    reply.await.succeeds("`fill`")?;
    pair.receive(1).await?;
    pair.delivered().await
}

pub(crate) async fn a_wait_to_send_also_receives(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.stall().await?;
    pair.tell([Step::Send(100)]).await?;
    let sending = pair.work("input while sending is blocked", |pair| {
        pair.put_towards(u64::MAX)?;
        Ok(pair.sight().unread == 100)
    });
    lab.progress.ignore_during(sending).await?;
    pair.receive(100).await
}

pub(crate) async fn a_wait_never_consumes(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([Step::Send(100)]).await?;
    pair.until("100 unread bytes", |s| s.unread == 100).await?;
    pair.send(200_000).await?;
    pair.flush().await?;
    pair.shows("the 100 bytes to stay unread", |s| s.unread == 100)?;
    pair.receive(100).await
}

pub(crate) async fn a_ping_is_answered(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    for (count, payload) in (1..).zip([&b"one"[..], &[], &[0xff; 125]]) {
        pair.tell([frame(PING, payload)]).await?;
        let seen = pair.observe(Until::Pongs(count)).await?;
        equal(
            "the pongs",
            (seen.pongs, &*seen.last_pong),
            (count, payload),
        )?;
    }
    pair.shows("no bytes from a ping", |s| s.unread == 0)
}

pub(crate) async fn both_directions_saturate_at_once(lab: &Lab<'_>) -> Check {
    let (mut pair, total) = (lab.open().await?, lab.bulk());
    pair.tell([Step::Echo]).await?;
    // With nothing consumed, every buffer on the way there and back fills up.
    pair.runs_out_of_credit(total).await?;
    pair.work("the whole echo", |pair| {
        pair.put_towards(total)?;
        pair.take(usize::MAX)?;
        Ok(pair.read >= total)
    })
    .await?;
    pair.delivered().await
}

/// Has the peer do `steps`, and checks that none of it shows without a poll.
async fn stays_still(lab: &Lab<'_>, pair: &Pair<'_>, steps: &[Step]) -> Check {
    let before = pair.sight();
    pair.have_done(steps).await?;
    lab.pause(QUIET).await?;
    equal("a stream that was not polled", pair.sight(), before)
}

pub(crate) async fn input_shows_only_in_an_update(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.round_trip().await?;
    stays_still(lab, &pair, &[Step::Send(100), Step::Finish]).await?;
    pair.drain_clean(200).await
}

pub(crate) async fn credit_and_resets_show_only_in_an_update(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.put(100)?;
    // One poll hands the bytes to a host, which may drain them later.
    let _ = Wakes::default().poll(|cx| pair.stream.poll_update(cx));
    pair.put(100)?;
    stays_still(lab, &pair, &[]).await?;
    stays_still(lab, &pair, &[Step::Reset]).await?;
    pair.drain_reset().await.map(drop)
}

/// Checks that `poll_update` keeps giving `ended` at once, and that no wait is left pending.
fn stays_ended(pair: &mut Pair<'_>, ended: Ended) -> Check {
    for _ in 0..100 {
        let update = Wakes::default().poll(|cx| pair.stream.poll_update(cx));
        equal("a later update", update, Poll::Ready(Err(ended.clone())))?;
    }
    let stream = &mut pair.stream;
    let waits = [
        ("fill", stream.fill(1).now_or_never().is_some()),
        ("writable", stream.writable(1).now_or_never().is_some()),
        ("flush", stream.flush().now_or_never().is_some()),
        ("close", stream.close().now_or_never().is_some()),
    ];
    let all = waits.iter().all(|(_, ready)| *ready);
    ensure(all, "every wait to be ready at once", waits)
}

pub(crate) async fn a_finished_stream_gives_ended(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.stream.close_send();
    pair.tell([Step::Send(100), Step::Finish]).await?;
    equal("the end", pair.ended().await, Ended::Finished)?;
    pair.shows("the unread bytes to outlast the end", |s| {
        (s.receive, s.unread) == (ReceiveState::Draining, 100)
    })?;
    stays_ended(&mut pair, Ended::Finished)
}

pub(crate) async fn a_stream_reset_by_the_peer_gives_ended(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([Step::Reset]).await?;
    let reset = pair.drain_reset().await?;
    stays_ended(&mut pair, Ended::Reset(reset))
}

pub(crate) async fn a_stream_reset_locally_gives_ended(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.stream.reset();
    let reset = pair.drain_reset().await?;
    stays_ended(&mut pair, Ended::Reset(reset))
}
