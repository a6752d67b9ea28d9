//! A local reset and a drop in each state, and what follows them (rules 14 and 15).

use std::pin::pin;

use futures::FutureExt;
use platform_core::{Ended, ReceiveState, SendState, Stream, StreamExt};
use platform_peer::{Step, Until, pattern};

use crate::{
    check::{Check, Succeed, ensure, equal},
    lab::{Lab, QUIET},
    pair::{LARGE, Pair, aborted, intact_with_end},
};

/// A state in which our end has not left.
#[derive(Clone, Copy)]
enum State {
    New,
    Flushed,
    Unflushed,
    Stalled,
    ClosingUnflushed,
    PeerEnded,
}

async fn enter<'a>(lab: &'a Lab<'_>, state: State) -> Check<Pair<'a>> {
    let mut pair = lab.open().await?;
    match state {
        State::New => {}
        State::Flushed => pair.round_trip().await?,
        State::Unflushed => pair.put(1000)?,
        State::Stalled => pair.stall().await?,
        State::ClosingUnflushed => {
            pair.round_trip().await?;
            pair.put(1000)?;
            pair.stream.close_send();
        }
        State::PeerEnded => {
            pair.tell([Step::Finish]).await?;
            pair.drain_clean(0).await?;
        }
    }
    Ok(pair)
}

async fn reset_aborts(lab: &Lab<'_>, state: State) -> Check {
    let mut pair = enter(lab, state).await?;
    pair.stream.reset();
    pair.shows("a reset at once", |s| s.send == SendState::Reset)?;
    pair.resume_peer().await?;
    aborted(&lab.observe(&pair.peer, Until::Ended).await?)
}

async fn drop_ends(lab: &Lab<'_>, state: State) -> Check {
    if matches!(state, State::Stalled) {
        lab.spawner()?;
    }
    drop_loses_nothing(lab, enter(lab, state).await?).await
}

macro_rules! in_state {
    ($($name:ident: $check:ident, $state:ident;)+) => {$(
        pub(crate) async fn $name(lab: &Lab<'_>) -> Check {
            $check(lab, State::$state).await
        }
    )+};
}

in_state! {
    reset_aborts_a_new_stream: reset_aborts, New;
    reset_aborts_a_flushed_stream: reset_aborts, Flushed;
    reset_aborts_a_stalled_stream: reset_aborts, Stalled;
    reset_aborts_a_closing_stream: reset_aborts, ClosingUnflushed;
    reset_aborts_after_the_peers_end: reset_aborts, PeerEnded;
    drop_ends_a_new_stream: drop_ends, New;
    drop_ends_a_flushed_stream: drop_ends, Flushed;
    drop_delivers_what_is_unflushed: drop_ends, Unflushed;
    drop_delivers_to_a_stalled_peer: drop_ends, Stalled;
    drop_ends_a_closing_stream: drop_ends, ClosingUnflushed;
    drop_ends_after_the_peers_end: drop_ends, PeerEnded;
}

/// A socket that is closed too early answers the peer's bytes with an RST, which discards ours.
pub(crate) async fn drop_delivers_to_a_slow_peer_that_talks(lab: &Lab<'_>) -> Check {
    lab.spawner()?;
    let (peer, sent) = with_a_held_backlog(lab).await?.drop_stream();
    for _ in 0..2 {
        let notification = peer.run([Step::Send(100)]);
        lab.ask("the peer to take its steps", notification).await?;
        lab.pause(QUIET).await?;
    }
    lab.ask("the peer to resume", peer.resume()).await?;
    intact_with_end(&lab.observe(&peer, Until::Ended).await?, sent)
}

/// A stream whose caller has cancelled a `send_from` that was waiting for room.
async fn with_a_cancelled_send<'a>(lab: &'a Lab<'_>) -> Check<Pair<'a>> {
    let mut pair = enter(lab, State::Stalled).await?;
    loop {
        let data = pattern::bytes(pair.sent, LARGE);
        let mut rest = &data[..];
        let sent = pair.stream.send_from(&mut rest).now_or_never();
        pair.sent += (LARGE - rest.len()) as u64;
        match sent {
            Some(sent) => sent.succeeds("`send_from`")?,
            None => return Ok(pair),
        }
        pair.stall().await?;
    }
}

pub(crate) async fn drop_in_the_middle_of_a_send_aborts(lab: &Lab<'_>) -> Check {
    let (peer, _) = with_a_cancelled_send(lab).await?.drop_stream();
    lab.ask("the peer to resume", peer.resume()).await?;
    aborted(&lab.observe(&peer, Until::Ended).await?)
}

pub(crate) async fn close_send_makes_a_cancelled_send_whole(lab: &Lab<'_>) -> Check {
    lab.spawner()?;
    let mut pair = with_a_cancelled_send(lab).await?;
    pair.stream.close_send();
    drop_loses_nothing(lab, pair).await
}

pub(crate) async fn reset_aborts_after_our_end(lab: &Lab<'_>) -> Check {
    let mut pair = enter(lab, State::Flushed).await?;
    pair.stream.close_send();
    pair.flush().await?;
    if lab.transport().is_websocket() {
        pair.stream.reset();
        return aborted(&lab.observe(&pair.peer, Until::Ended).await?);
    }
    pair.delivered_with_end().await?;
    pair.stream.reset();
    // The peer sends nothing, since any closed socket would answer that with an RST.
    let what = "the peer to see an RST after the FIN";
    let seen = lab.ask(what, pair.peer.wait(Until::Gone)).await?;
    ensure(seen.resets > 0, what, &seen)
}

pub(crate) async fn reset_after_our_end_stops_the_peer(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.stream.close_send();
    pair.flush().await?;
    pair.stream.reset();
    pair.tell([Step::Send(u64::MAX)]).await?;
    lab.observe(&pair.peer, Until::Done).await.map(drop)
}

/// Ends sending behind a backlog, so that the system still holds some of it after the flush.
async fn flush_a_backlog(pair: &mut Pair<'_>) -> Check {
    pair.stall().await?;
    pair.stream.close_send();
    pair.resume_peer().await?;
    pair.flush().await
}

async fn drop_loses_nothing(lab: &Lab<'_>, pair: Pair<'_>) -> Check {
    let (peer, sent) = pair.drop_stream();
    lab.ask("the peer to resume", peer.resume()).await?;
    intact_with_end(&lab.observe(&peer, Until::Ended).await?, sent)
}

pub(crate) async fn drop_after_a_flushed_end_closes_in_order(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    flush_a_backlog(&mut pair).await?;
    drop_loses_nothing(lab, pair).await
}

pub(crate) async fn drop_when_finished_loses_nothing(lab: &Lab<'_>) -> Check {
    let mut pair = enter(lab, State::PeerEnded).await?;
    flush_a_backlog(&mut pair).await?;
    equal("the end", pair.ended().await, Ended::Finished)?;
    drop_loses_nothing(lab, pair).await
}

/// A stream whose end is flushed, behind bytes that the system holds for a paused peer.
async fn with_a_held_backlog<'a>(lab: &'a Lab<'_>) -> Check<Pair<'a>> {
    /// More than the peer's socket holds, and less than a sender's does on Linux.
    const BACKLOG: u64 = 1 << 20;
    let mut pair = lab.open().await?;
    let peer = pair.peer.clone();
    lab.ask("the peer to pause", peer.pause()).await?;
    {
        let mut ending = pin!(async {
            pair.send(BACKLOG).await?;
            pair.stream.close_send();
            pair.flush().await
        });
        if let Some(ended) = lab.within(20, ending.as_mut()).await? {
            ended?;
        } else {
            // This system takes less, which only makes the case weaker.
            peer.resume().await?;
            ending.await?;
        }
    }
    Ok(pair)
}

pub(crate) async fn a_backlog_outlasts_a_drop_after_our_end(lab: &Lab<'_>) -> Check {
    drop_loses_nothing(lab, with_a_held_backlog(lab).await?).await
}

pub(crate) async fn a_backlog_outlasts_a_drop_when_finished(lab: &Lab<'_>) -> Check {
    let mut pair = with_a_held_backlog(lab).await?;
    pair.tell([Step::Finish]).await?;
    equal("the end", pair.ended().await, Ended::Finished)?;
    drop_loses_nothing(lab, pair).await
}

pub(crate) async fn a_second_reset_does_nothing(lab: &Lab<'_>) -> Check {
    let mut pair = enter(lab, State::Flushed).await?;
    pair.stream.reset();
    let before = pair.sight();
    pair.stream.reset();
    equal("the stream after a second reset", pair.sight(), before)?;
    let (peer, _) = pair.drop_stream();
    aborted(&lab.observe(&peer, Until::Gone).await?)
}

pub(crate) async fn a_finished_stream_is_not_reset(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.put(100)?;
    pair.stream.close_send();
    pair.tell([Step::AwaitReceived(100), Step::Send(100), Step::Finish])
        .await?;
    equal("the end", pair.ended().await, Ended::Finished)?;
    pair.stream.reset();
    pair.shows("a stream that stays finished", |s| {
        s.finished && s.reset.is_none() && s.receive == ReceiveState::Draining
    })?;
    pair.receive(100).await?;
    drop_loses_nothing(lab, pair).await
}

pub(crate) async fn a_dropped_stream_frees_its_socket(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.stream.close_send();
    pair.flush().await?;
    let (peer, _) = pair.drop_stream();
    // Only a closed socket makes an endless send fail, or lets a WebSocket's peer go.
    let steps = if lab.transport().is_websocket() {
        [Step::AwaitEnd, Step::Finish]
    } else {
        [Step::AwaitEnd, Step::Send(u64::MAX)]
    };
    lab.ask("the peer to take its steps", peer.run(steps))
        .await?;
    lab.observe(&peer, Until::Gone).await.map(drop)
}

pub(crate) async fn late_events_do_not_reach_a_new_stream(lab: &Lab<'_>) -> Check {
    let mut old = lab.open().await?;
    old.tell([Step::Send(200_000), Step::Reset]).await?;
    old.until("input", |s| s.unread > 0 || s.reset.is_some())
        .await?;
    old.stream.reset();
    let (old_peer, _) = old.drop_stream();
    let mut pair = lab.open().await?;
    lab.ask("the peer to reset", old_peer.abort()).await?;
    lab.pause(QUIET).await?;
    pair.linger().await?;
    pair.shows("a new stream to be untouched", |s| {
        (s.receive, s.unread, s.send) == (ReceiveState::Open, 0, SendState::Open)
    })?;
    pair.round_trip().await
}
