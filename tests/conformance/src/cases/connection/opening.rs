//! Rule 16: opening substreams, from either side.

use std::time::Duration;

use platform_core::{DialOptions, Direction, Limits, ResetKind};
use platform_peer::{Listen, Step, Until, webrtc::Order};

use super::session::{Session, ask_beside, echo_all};
use crate::{
    check::{Check, Succeed, ensure, equal},
    lab::Lab,
    pair::Pair,
};

/// A session on an echoing listener, and its handshake channel.
async fn echoing<'a>(lab: &'a Lab<'a>, limits: Limits) -> Check<(Session<'a>, Pair<'a>)> {
    let listen = Listen::echo(lab.transport());
    let mut session = Session::start_with(lab, listen, lab.options(limits)?).await?;
    let handshake = session.open().await?;
    Ok((session, handshake))
}

pub(crate) async fn the_first_outbound_substream_is_the_handshake_channel(lab: &Lab<'_>) -> Check {
    let mut session = Session::start(lab).await?;
    // As in Noise, the listener speaks first, and here before the channel is asked for.
    let peer = session.listener.stream(0);
    let spoken = async {
        peer.run([Step::Send(100)]).await?;
        peer.wait(Until::Done).await
    };
    session.beside("the peer to speak first", spoken).await?;
    session.stays_quiet().await?;

    session.ask_for(2)?;
    let mut handshake = session.take(Direction::Outbound).await?;
    let mut ordinary = session.take(Direction::Outbound).await?;
    handshake.receive(100).await?;
    handshake.round_trip().await?;
    ordinary.round_trip().await
}

pub(crate) async fn each_open_yields_one_substream(lab: &Lab<'_>) -> Check {
    let mut session = Session::start(lab).await?;
    session.ask_for(5)?;
    let mut pairs = Vec::new();
    for _ in 0..5 {
        pairs.push(session.take(Direction::Outbound).await?);
    }
    pairs[4].observe(Until::Accepted).await?;
    session.stays_quiet().await?;
    let seen = session.order(Order::Report).await?;
    equal("the peer's channels", seen.channels, 5)
}

pub(crate) async fn both_sides_open_at_once(lab: &Lab<'_>) -> Check {
    let (mut session, _handshake) = echoing(lab, Limits::default()).await?;
    session.ask_for(8)?;
    session.tell(Order::Open(5)).await?;
    let (mut pairs, mut inbound) = (Vec::new(), 0);
    for _ in 0..13 {
        let (stream, direction) = session.next().await.succeeds("opening a substream")?;
        inbound += usize::from(direction == Direction::Inbound);
        pairs.push(session.pair(stream));
    }
    equal("the inbound substreams", inbound, 5)?;
    echo_all(lab, &mut pairs, 20_000).await
}

/// The peer leaves it to the dialler to close each channel, so one that leaks stays open there.
async fn nothing_is_left(session: &mut Session<'_>, opened: usize) -> Check {
    session.order(Order::AwaitChannels(1)).await?;
    let listener = session.listener.clone();
    let accepted = session
        .beside("the peer's count", listener.accepted())
        .await?;
    equal("the substreams that the peer saw", accepted, 1 + opened)
}

pub(crate) async fn a_thousand_substreams_in_turn_leave_nothing(lab: &Lab<'_>) -> Check {
    let (mut session, _handshake) = echoing(lab, Limits::default()).await?;
    for _ in 0..1000 {
        session.ask_for(1)?;
        let pair = session.take(Direction::Outbound).await?;
        echo_all(lab, &mut [pair], 100).await?;
    }
    nothing_is_left(&mut session, 1000).await
}

pub(crate) async fn a_hundred_substreams_at_once_leave_nothing(lab: &Lab<'_>) -> Check {
    let (mut session, _handshake) = echoing(lab, Limits::default()).await?;
    session.ask_for(100)?;
    let mut pairs = Vec::new();
    for _ in 0..100 {
        pairs.push(session.take(Direction::Outbound).await?);
    }
    echo_all(lab, &mut pairs, 10_000).await?;
    drop(pairs);
    nothing_is_left(&mut session, 100).await
}

pub(crate) async fn a_full_backlog_refuses_the_rest(lab: &Lab<'_>) -> Check {
    let limits = Limits::default().with_inbound_substreams(4)?;
    let (mut session, mut handshake) = echoing(lab, limits).await?;
    // Only the handshake channel is polled, so nothing is accepted.
    ask_beside(&mut handshake, Order::Open(20)).await?;
    let last = session.listener.stream(20);
    handshake
        .beside("the peer to open them", last.seen())
        .await?;
    ask_beside(&mut handshake, Order::AwaitChannels(5)).await?;

    let mut pairs = Vec::new();
    for _ in 0..4 {
        pairs.push(session.take(Direction::Inbound).await?);
    }
    session.stays_quiet().await?;
    session.tell(Order::Open(1)).await?;
    pairs.push(session.take(Direction::Inbound).await?);
    echo_all(lab, &mut pairs, 100).await
}

/// A session with a short connect time-out, which is doubled until this machine can meet it.
pub(super) async fn impatient<'a>(lab: &'a Lab<'a>) -> Check<(Session<'a>, Pair<'a>)> {
    let mut timeout = Duration::from_secs(1);
    loop {
        let (listener, address) = lab.listen(Listen::new(lab.transport())).await?;
        let limits = Limits::default().with_connect_timeout(timeout)?;
        let options = DialOptions::default().with_limits(limits);
        let started = lab.pause(Duration::ZERO).await?;
        let attempt = async {
            let mut session = Session::dial(lab, listener, &address, options).await?;
            let handshake = session.open().await?;
            Ok((session, handshake))
        };
        let attempt: Check<_> = attempt.await;
        if attempt.is_ok() || lab.pause(Duration::ZERO).await?.uptime - started.uptime < timeout {
            return attempt;
        }
        timeout *= 2;
    }
}

pub(crate) async fn a_peer_that_vanishes_resets_the_connection(lab: &Lab<'_>) -> Check {
    let (mut session, mut handshake) = impatient(lab).await?;
    handshake.round_trip().await?;
    session.tell(Order::Vanish).await?;
    session.ask_for(1)?;
    // A browser may call a channel open before the peer has answered. Then its checks must fail.
    let reset = match session.next().await {
        Ok((_unanswered, _)) => session.fails().await?,
        Err(reset) => reset,
    };
    let is_loss = matches!(
        reset.kind(),
        ResetKind::TimedOut | ResetKind::ConnectionLost
    );
    ensure(is_loss, "a time-out or a lost connection", reset)?;
    handshake.drain_reset().await.map(drop)
}
