//! Keep-alive (rule 29).

use std::time::Duration;

use platform_core::{Limits, Need, ReceiveState, ResetKind};
use platform_peer::{Listen, Step};

use crate::{
    check::{Check, Stop, ensure, equal},
    lab::Lab,
    pair::Pair,
};

/// TCP counts in whole seconds.
const SILENCE: Duration = Duration::from_secs(1);
const ANSWER: Duration = Duration::from_secs(2);
/// Longer than both together.
const AGES: Duration = Duration::from_secs(4);
/// A peer that is held up for this long may miss its time to answer.
const STALL: Duration = Duration::from_secs(1);
const BUFFER: usize = 1024;

async fn open<'a>(lab: &'a Lab<'a>) -> Check<Pair<'a>> {
    let (listener, address) = lab.listen(Listen::new(lab.transport())).await?;
    let options = lab.options(Limits::default().with_read_buffer(BUFFER)?)?;
    let request = options.with_keep_alive(SILENCE, ANSWER)?;
    let dialled = lab.dial_needing(Need::KeepAlive, &address, request).await?;
    lab.pair(dialled, &listener).await
}

async fn poll_for_ages(lab: &Lab<'_>, pair: &mut Pair<'_>) -> Check {
    let timer = lab.control.sleep(AGES);
    pair.beside("the peer's timer to fire", timer).await?;
    pair.shows("an open stream", |sight| {
        sight.receive == ReceiveState::Open && sight.reset.is_none()
    })
}

pub(crate) async fn a_peer_that_vanishes_is_given_up(lab: &Lab<'_>) -> Check {
    lab.retry_after_stall(STALL, || gives_up(lab)).await
}

async fn gives_up(lab: &Lab<'_>) -> Check {
    let mut pair = open(lab).await?;
    let began = lab.platform.now();
    pair.tell([Step::Send(100)]).await?;
    pair.until("the last words", |sight| sight.unread == 100)
        .await?;
    if lab.transport().is_websocket() {
        // Its system still acknowledges, so only a ping finds it out.
        lab.ask("the peer to pause", pair.peer.pause()).await?;
    } else if let Some(cause) = pair.have_done([Step::Vanish]).await?.send_error {
        return Err(Stop::NotApplicable(format!(
            "the peer cannot vanish: {cause}"
        )));
    }
    pair.until("the peer to be given up", |sight| sight.reset.is_some())
        .await?;
    let waited = lab.platform.now() - began;
    ensure(
        waited >= ANSWER,
        "the peer to get its time to answer",
        waited,
    )?;
    let reset = pair.drain_reset().await?;
    equal("the bytes before the reset", pair.read, 100)?;
    equal("the reset", reset.kind(), ResetKind::ConnectionLost)
}

pub(crate) async fn a_quiet_peer_is_kept(lab: &Lab<'_>) -> Check {
    lab.retry_after_stall(STALL, || keeps_a_quiet_peer(lab))
        .await
}

async fn keeps_a_quiet_peer(lab: &Lab<'_>) -> Check {
    let mut pair = open(lab).await?;
    poll_for_ages(lab, &mut pair).await?;
    pair.round_trip().await
}

pub(crate) async fn a_slow_caller_is_no_silence(lab: &Lab<'_>) -> Check {
    lab.retry_after_stall(STALL, || excuses_a_slow_caller(lab))
        .await
}

async fn excuses_a_slow_caller(lab: &Lab<'_>) -> Check {
    // One is polled with a full buffer, behind which an answer would wait. One is not polled.
    let (mut full, mut idle) = (open(lab).await?, open(lab).await?);
    full.tell([Step::Send(1 << 18)]).await?;
    full.until("a full buffer", |sight| sight.unread == BUFFER)
        .await?;
    idle.linger().await?;
    poll_for_ages(lab, &mut full).await?;
    idle.round_trip().await?;
    full.receive(1 << 18).await?;
    full.round_trip().await
}
