//! Rule 17: any handle drives the connection, and the last one closes it.

use platform_core::{Limits, OpenError, ResetKind, StreamExt};
use platform_peer::{Listen, Step, webrtc::Order};

use super::session::{Session, ask, ask_beside};
use crate::{
    check::{Check, Succeed, ensure, equal},
    lab::Lab,
    pair::Pair,
    wakes::Wakes,
};

/// Polls a substream as a task of its own would, until that is pending with no wake-up.
fn park(pair: &mut Pair<'_>, wakes: &Wakes) {
    for _ in 0..100 {
        if wakes.poll(|cx| pair.stream.poll_update(cx)).is_pending() && !wakes.is_woken() {
            return;
        }
    }
}

pub(crate) async fn a_waiter_outlives_the_task_that_polled_last(lab: &Lab<'_>) -> Check {
    let mut session = Session::start(lab).await?;
    let mut waiter = session.open().await?;
    for is_dropped in [false, true] {
        let mut last = session.open().await?;
        let wakes = Wakes::default();
        park(&mut waiter, &wakes);
        park(&mut last, &Wakes::default());
        let _abandoned = (!is_dropped).then_some(last);

        waiter.tell([Step::Send(1)]).await?;
        while waiter.take(1)? == 0 {
            lab.expect("the waiting task to be woken", wakes.woken())
                .await;
            park(&mut waiter, &wakes);
            waiter.shows("no reset", |sight| sight.reset.is_none())?;
        }
    }
    Ok(())
}

pub(crate) async fn clean_up_advances_through_any_handle(lab: &Lab<'_>) -> Check {
    let mut session = Session::start(lab).await?;
    let mut handshake = session.open().await?;
    for through_connection in [true, false] {
        let mut pair = session.open().await?;
        pair.tell([Step::AwaitEnd, Step::Finish]).await?;
        pair.send(1000).await?;
        drop(pair);
        if through_connection {
            session.order(Order::AwaitChannels(1)).await?;
        } else {
            ask_beside(&mut handshake, Order::AwaitChannels(1)).await?;
        }
    }
    Ok(())
}

pub(crate) async fn a_local_reset_reaches_every_unfinished_substream(lab: &Lab<'_>) -> Check {
    let mut session = Session::start(lab).await?;
    let (mut idle, mut half_closed) = (session.open().await?, session.open().await?);
    half_closed.stream.close_send();
    half_closed.flush().await?;
    let mut finished = session.open().await?;
    finished.tell([Step::Send(100), Step::Finish]).await?;
    finished.stream.close_send();
    finished
        .until("a finished substream", |sight| sight.finished)
        .await?;

    session.connection.reset();
    session.tell(Order::AwaitCloses(1)).await?;
    let reset = session.fails().await?;
    equal("the reset's kind", reset.kind(), ResetKind::Local)?;
    let opened = session.connection.open_substream();
    equal("`open_substream`", opened, Err(OpenError::Reset(reset)))?;
    idle.drain_reset().await?;
    half_closed.drain_reset().await?;
    finished.drain_clean(100).await
}

pub(crate) async fn a_peer_that_hangs_up_resets_every_handle(lab: &Lab<'_>) -> Check {
    let mut session = Session::start(lab).await?;
    let (mut reading, mut closing) = (session.open().await?, session.open().await?);
    closing.stream.close_send();
    closing.flush().await?;
    session.tell(Order::HangUp).await?;
    reading.drain_reset().await?;
    let closed = lab.expect("`close` to end", closing.stream.close()).await;
    ensure(closed.is_err(), "`close` to fail", closed)?;
    let reset = session.fails().await?;
    equal("the reset, asked for again", session.fails().await?, reset)
}

/// The reply is more than the read buffer holds, so the peer's end is still behind unread bytes.
pub(crate) async fn a_hang_up_spares_a_substream_whose_ends_have_arrived(lab: &Lab<'_>) -> Check {
    const REPLY: u64 = 5000;
    let options = lab.options(Limits::default().with_read_buffer(1024)?)?;
    let mut session = Session::start_with(lab, Listen::new(lab.transport()), options).await?;
    let (mut other, mut pair) = (session.open().await?, session.open().await?);
    pair.put(100)?;
    pair.stream.close_send();
    pair.delivered_with_end().await?;
    pair.tell([Step::Send(REPLY), Step::Finish]).await?;
    // Only the other substream is polled from here on. The peer's count falls once it has heard that
    // its end has arrived.
    ask_beside(&mut other, Order::AwaitChannels(1)).await?;
    other.round_trip().await?;
    session.tell(Order::HangUp).await?;
    other.drain_reset().await?;

    pair.drain_clean(REPLY).await?;
    let closed = lab.expect("`close` to end", pair.stream.close()).await;
    closed.succeeds("`close`")
}

pub(crate) async fn handles_may_be_dropped_in_any_order(lab: &Lab<'_>) -> Check {
    const CONNECTION: usize = 2;
    for order in [
        [0, 1, 2],
        [0, 2, 1],
        [1, 0, 2],
        [1, 2, 0],
        [2, 0, 1],
        [2, 1, 0],
    ] {
        let mut session = Session::start(lab).await?;
        let listener = session.listener.clone();
        let mut pairs = [Some(session.open().await?), Some(session.open().await?)];
        let mut session = Some(session);
        for handle in order {
            for pair in pairs.iter_mut().flatten() {
                pair.round_trip().await?;
            }
            if let Some(session) = &mut session {
                session.open().await?.stream.reset();
            }
            if handle == CONNECTION {
                session = None;
            } else if let Some(pair) = pairs[handle].take() {
                pair.tell([Step::AwaitEnd, Step::Finish]).await?;
            }
        }
        ask(lab, &listener, Order::AwaitCloses(1)).await?;
    }
    Ok(())
}
