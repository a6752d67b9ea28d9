//! A local reset and a drop in each state, and what follows them (rules 14 and 15).

use std::pin::pin;

use platform_core::{Ended, ReceiveState, SendState, Stream};
use platform_peer::{Step, Until};

use crate::{
    check::{Check, ensure, equal},
    lab::{Lab, QUIET},
    pair::{Pair, aborted, intact_with_end},
};

/// A state in which our end has not left.
#[derive(Clone, Copy)]
enum State {
    New,
    Flushed,
    Stalled,
    ClosingUnflushed,
    PeerEnded,
}

async fn enter<'a>(lab: &'a Lab<'_>, state: State) -> Check<Pair<'a>> {
    let mut pair = lab.open().await?;
    match state {
        State::New => {}
        State::Flushed => pair.round_trip().await?,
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

async fn drop_aborts(lab: &Lab<'_>, state: State) -> Check {
    let (peer, _) = enter(lab, state).await?.drop_stream();
    lab.ask("the peer to resume", peer.resume()).await?;
    aborted(&lab.observe(&peer, Until::Ended).await?)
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
    drop_aborts_a_new_stream: drop_aborts, New;
    drop_aborts_a_flushed_stream: drop_aborts, Flushed;
    drop_aborts_a_stalled_stream: drop_aborts, Stalled;
    drop_aborts_a_closing_stream: drop_aborts, ClosingUnflushed;
    drop_aborts_after_the_peers_end: drop_aborts, PeerEnded;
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
