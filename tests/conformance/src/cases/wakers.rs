//! Wake-ups: none is lost, and none is wasted (rule 3).

use std::{cell::Cell, future::poll_fn, pin::pin, task::Poll, time::Duration};

use platform_core::{Limits, SendState, Stream, StreamExt};
use platform_peer::{Step, Until, pattern};

use crate::{
    check::{Check, Stop, Succeed, ensure, equal},
    lab::Lab,
    pair::{Pair, Sight},
    wakes::{Wakes, give_way},
};

/// More updates in a row than any fair budget allows.
const STREAK_LIMIT: usize = 1024;

/// An idle stream that needs timers may be woken this often.
const SHORTEST_TIMER: Duration = Duration::from_millis(20);

/// Polls with `wakes` until the stream is pending.
fn park(pair: &mut Pair<'_>, wakes: &Wakes) -> Check {
    for _ in 0..STREAK_LIMIT {
        match wakes.poll(|cx| pair.stream.poll_update(cx)) {
            Poll::Pending => return Ok(()),
            Poll::Ready(Ok(())) => {}
            Poll::Ready(Err(_)) => return Err(pair.broken("a live stream")),
        }
    }
    Err(pair.broken("an update to be pending when nothing changes"))
}

/// Leaves an old waker with a quiet stream, replaces it, and returns the new one.
async fn parked(pair: &mut Pair<'_>) -> Check<Wakes> {
    pair.linger().await?;
    park(pair, &Wakes::default())?;
    let latest = Wakes::default();
    park(pair, &latest)?;
    Ok(latest)
}

/// Polls only when `wakes` is woken, until the stream shows `what`.
async fn follow(
    lab: &Lab<'_>,
    pair: &mut Pair<'_>,
    wakes: &Wakes,
    what: &str,
    holds: fn(Sight) -> bool,
) -> Check {
    let what = format!("the latest waker to be woken for {what}");
    while !holds(pair.sight()) {
        lab.expect(&what, wakes.woken()).await;
        give_way().await;
        if let Err(stop) = park(pair, wakes)
            && !holds(pair.sight())
        {
            return Err(stop);
        }
    }
    Ok(())
}

pub(crate) async fn input_wakes_the_latest_waker(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    let wakes = parked(&mut pair).await?;
    pair.peer.run([Step::Send(1)]).await?;
    follow(lab, &mut pair, &wakes, "input", |s| s.unread == 1).await?;
    let wakes = parked(&mut pair).await?;
    pair.peer.run([Step::Reset]).await?;
    follow(lab, &mut pair, &wakes, "a reset", |s| s.reset.is_some()).await
}

pub(crate) async fn credit_wakes_the_latest_waker(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.stall().await?;
    let wakes = parked(&mut pair).await?;
    pair.peer.resume().await?;
    follow(lab, &mut pair, &wakes, "credit", |s| s.unflushed == 0).await
}

pub(crate) async fn a_send_wakes_a_pending_update(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    let wakes = parked(&mut pair).await?;
    pair.put(10)?;
    follow(lab, &mut pair, &wakes, "a send", |s| s.unflushed == 0).await?;
    let wakes = parked(&mut pair).await?;
    pair.stream.close_send();
    let closed = |s: Sight| s.send == SendState::Closed;
    follow(lab, &mut pair, &wakes, "`close_send`", closed).await
}

pub(crate) async fn a_consume_wakes_a_pending_update(lab: &Lab<'_>) -> Check {
    let limits = Limits::default().with_read_buffer(1000)?;
    let mut pair = lab.open_with(limits).await?;
    pair.have_done([Step::Send(2000)]).await?;
    pair.until("a full buffer", |s| s.unread == 1000).await?;
    let wakes = parked(&mut pair).await?;
    pair.take(1000)?;
    follow(lab, &mut pair, &wakes, "a consume", |s| s.unread > 0).await
}

pub(crate) async fn an_update_is_ready_when_something_changes(lab: &Lab<'_>) -> Check {
    let (mut pair, total) = (lab.open().await?, 300_000);
    pair.tell([Step::Echo]).await?;
    let echo = poll_fn(|cx| {
        pair.put_towards(total)?;
        pair.take(usize::MAX)?;
        if pair.read >= total {
            return Poll::Ready(Ok(()));
        }
        let before = pair.sight();
        match pair.stream.poll_update(cx) {
            Poll::Pending => equal("the stream after a pending update", pair.sight(), before)?,
            Poll::Ready(Ok(())) => cx.waker().wake_by_ref(),
            Poll::Ready(Err(_)) => return Poll::Ready(Err(pair.broken("a live stream"))),
        }
        Poll::Pending
    });
    lab.expect("the whole echo", echo).await
}

pub(crate) async fn cancelled_waits_lose_nothing(lab: &Lab<'_>) -> Check {
    let (mut pair, total) = (lab.open().await?, 500_000);
    pair.tell([Step::Echo]).await?;
    let data = pattern::bytes(0, total);
    let mut unsent = &data[..];
    let mut random = fastrand::Rng::with_seed(3);
    // Each wait is made, polled once and dropped, as by a `select` that another branch wins.
    let echo = poll_fn(|cx| {
        let stream = &mut pair.stream;
        let _ = pin!(stream.send_from(&mut unsent)).poll(cx);
        let _ = pin!(stream.flush()).poll(cx);
        let _ = pin!(stream.writable(random.usize(1..50_000))).poll(cx);
        let wanted = random.usize(1..50_000).min(total - pair.read as usize);
        let filled = pin!(stream.fill(wanted)).poll(cx);
        if let Poll::Ready(filled) = filled {
            filled.succeeds("`fill`")?;
            pair.take(wanted)?;
            cx.waker().wake_by_ref();
        }
        if !unsent.is_empty() && pair.stream.writable_bytes() > 0 {
            cx.waker().wake_by_ref();
        }
        if pair.read == total as u64 {
            Poll::Ready(Check::Ok(()))
        } else {
            Poll::Pending
        }
    });
    lab.expect("the whole echo", echo).await?;
    pair.sent = total as u64;
    pair.delivered().await
}

/// Checks that there comes a spell in which the stream is not woken. The last events of the set-up
/// may fall into the first few.
async fn is_idle(lab: &Lab<'_>, pair: &mut Pair<'_>, state: &str) -> Check {
    // A connection has timers of its own, and a browser has no event for a WebSocket's drain.
    let needs_timers = lab.transport().is_multistream()
        || (lab.transport().is_websocket() && pair.sight().unflushed > 0);
    let (wakes, count) = (Wakes::default(), Cell::new(0));
    let mut elapsed = Duration::ZERO;
    for _ in 0..10 {
        count.set(0);
        let start = lab.platform.now();
        let counting = async {
            loop {
                if let Err(stop) = park(pair, &wakes) {
                    return stop;
                }
                wakes.woken().await;
                count.set(count.get() + 1);
                give_way().await;
            }
        };
        if let Some(stop) = lab.within(2, counting).await? {
            return Err(stop);
        }
        // A busy machine stretches the spell, and so more timers fall into it.
        elapsed = lab.platform.now() - start;
        let timers = elapsed.div_duration_f64(SHORTEST_TIMER) as usize;
        let allowed = if needs_timers { timers } else { 0 };
        if count.get() <= allowed {
            return Ok(());
        }
    }
    let seen = format!("{} wake-ups in {elapsed:?}", count.get());
    Err(Stop::broken(format!("no busy loop {state}"), seen))
}

pub(crate) async fn a_stream_that_waits_for_input_is_idle(lab: &Lab<'_>) -> Check {
    let limits = Limits::default().with_read_buffer(1000)?;
    let mut pair = lab.open_with(limits).await?;
    pair.tell([Step::Send(500)]).await?;
    pair.until("500 unread bytes", |s| s.unread == 500).await?;
    is_idle(lab, &mut pair, "with unread bytes").await?;
    pair.tell([Step::Send(5000)]).await?;
    pair.until("a full buffer", |s| s.unread == 1000).await?;
    is_idle(lab, &mut pair, "with a full read buffer").await
}

pub(crate) async fn a_stream_that_waits_for_credit_is_idle(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.stall().await?;
    is_idle(lab, &mut pair, "with a full send buffer").await
}

pub(crate) async fn a_half_closed_stream_is_idle(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([Step::Finish]).await?;
    pair.drain_clean(0).await?;
    is_idle(lab, &mut pair, "after the peer's end").await
}

pub(crate) async fn a_stream_is_idle_after_our_end(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.put(100)?;
    pair.stream.close_send();
    pair.flush().await?;
    is_idle(lab, &mut pair, "after `close_send`").await?;
    pair.stream.begin_close();
    pair.observe(Until::Ended).await?;
    let idle = is_idle(lab, &mut pair, "after `begin_close`").await;
    // On a slow machine, a host may give up waiting for the answer to its Close.
    if lab.transport().is_websocket() && pair.sight().reset.is_some() {
        Ok(())
    } else {
        idle
    }
}

pub(crate) async fn a_busy_stream_lets_other_tasks_run(lab: &Lab<'_>) -> Check {
    // All of it is at hand at once, and takes thousands of updates through so small a buffer.
    let (limits, total) = (Limits::default().with_read_buffer(4)?, 16_000);
    let mut pair = lab.open_with(limits).await?;
    pair.have_done([Step::Send(total)]).await?;
    let reading = poll_fn(|cx| {
        for _ in 0..STREAK_LIMIT {
            pair.take(usize::MAX)?;
            if pair.read >= total {
                return Poll::Ready(Ok(()));
            }
            std::task::ready!(pair.stream.poll_update(cx)).succeeds("an update")?;
        }
        let expected = "an update to yield now and then";
        Poll::Ready(ensure(
            false,
            expected,
            format_args!("{STREAK_LIMIT} ready in a row"),
        ))
    });
    lab.expect("all the input", reading).await
}
