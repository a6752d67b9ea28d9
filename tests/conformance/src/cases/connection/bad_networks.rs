//! Rule 26: the peer is behind its relay, which delays, loses, repeats and cuts off.

use std::time::Duration;

use platform_core::{Direction, Limits, ResetKind};
use platform_peer::{Listen, Step, relay::Conditions, webrtc::Order};

use super::session::{Session, echo_all};
use crate::{
    check::{Check, ensure},
    lab::{Lab, TRIES},
    pair::Pair,
};

fn slow() -> Conditions {
    Conditions::default().round_trip(Duration::from_millis(20))
}

async fn open<'a>(lab: &'a Lab<'a>, conditions: Conditions) -> Check<Pair<'a>> {
    let (listener, address) = lab
        .listen(Listen::new(lab.transport()).through(conditions))
        .await?;
    lab.dial(&listener, &address, Limits::default()).await
}

async fn set(lab: &Lab<'_>, pair: &Pair<'_>, conditions: Conditions) -> Check {
    let order = pair.peer.listener().set_conditions(conditions);
    lab.ask("the relay to change", order).await.map(drop)
}

/// Cuts a working stream off, with bytes on their way in both directions. It also gives the peer's
/// uptime just before that.
async fn cut_off<'a>(lab: &'a Lab<'a>) -> Check<(Pair<'a>, Duration)> {
    let mut pair = open(lab, slow()).await?;
    pair.round_trip().await?;
    let began = lab.pause(Duration::ZERO).await?.uptime;
    set(lab, &pair, slow().outage(true)).await?;
    pair.tell([Step::Send(5000)]).await?;
    pair.put(5000)?;
    Ok((pair, began))
}

async fn heal_after(lab: &Lab<'_>, pair: &mut Pair<'_>, seconds: u64) -> Check {
    let outage = lab.control.sleep(Duration::from_secs(seconds));
    pair.beside("the outage to pass", outage).await?;
    set(lab, pair, slow()).await
}

fn is_lost(pair: &Pair<'_>) -> Check {
    pair.shows("a lost connection or a time-out", |sight| {
        matches!(
            sight.reset,
            Some(ResetKind::ConnectionLost | ResetKind::TimedOut)
        )
    })
}

pub(crate) async fn a_bad_network_loses_no_byte(lab: &Lab<'_>) -> Check {
    const BYTES: u64 = 150_000;
    let bad = slow()
        .jitter(Duration::from_millis(5))
        .loss(0.02)
        .duplication(0.02);
    let mut pair = open(lab, bad.rate(1 << 20, 64 * 1024).seed(26)).await?;
    pair.tell([Step::Echo]).await?;
    pair.work("the whole echo", |pair| {
        pair.put_towards(BYTES)?;
        pair.take(usize::MAX)?;
        Ok(pair.read == BYTES)
    })
    .await?;
    pair.tell([Step::Finish]).await?;
    pair.stream.begin_close();
    pair.delivered_with_end().await?;
    pair.until("a finished stream", |sight| sight.finished)
        .await
}

/// Most listeners close a channel as soon as it is over, so both sides reset its stream at once.
pub(crate) async fn substreams_come_and_go_under_loss(lab: &Lab<'_>) -> Check {
    echo_under_loss(lab, 15, 8).await
}

/// All are open before any closes, so no stream number is used twice.
pub(crate) async fn many_substreams_at_once_survive_loss(lab: &Lab<'_>) -> Check {
    echo_under_loss(lab, 1, 120).await
}

/// QUIC can pack the work into so few datagrams that a seed loses none. Such a run shows nothing.
async fn echo_under_loss(lab: &Lab<'_>, rounds: u64, at_once: usize) -> Check {
    let mut lost = 0;
    for seed in 26..34 {
        if lost == 0 {
            lost = echo_and_count_losses(lab, rounds, at_once, seed).await?;
        }
    }
    ensure(lost > 0, "the relay to lose datagrams", lost)
}

async fn echo_and_count_losses(
    lab: &Lab<'_>,
    rounds: u64,
    at_once: usize,
    seed: u64,
) -> Check<u64> {
    let listen = Listen::echo(lab.transport()).through(slow().loss(0.02).seed(seed));
    let mut session = Session::start_with(lab, listen, lab.options(Limits::default())?).await?;
    session.tell(Order::CloseEagerly).await?;
    let _handshake = session.open().await?;
    for round in 0..rounds {
        session.ask_for(at_once)?;
        let mut pairs = Vec::new();
        for _ in 0..at_once {
            pairs.push(session.take(Direction::Outbound).await?);
        }
        echo_all(lab, &mut pairs, 1 + (round + 8) % 15 * 70).await?;
    }
    Ok(session.listener.set_conditions(slow()).await?.lost)
}

/// A busy machine is late to end an outage, and from about 11 s a WebRTC listener forgets a browser. So one
/// that was not short is made again, on a new stream.
async fn after_a_short_outage<'a>(lab: &'a Lab<'a>) -> Check<Pair<'a>> {
    const LONGEST: Duration = Duration::from_secs(7);
    let mut tries = 1;
    loop {
        let (mut pair, began) = cut_off(lab).await?;
        heal_after(lab, &mut pair, 5).await?;
        let lasted = lab.pause(Duration::ZERO).await?.uptime - began;
        if lasted <= LONGEST || tries == TRIES {
            return Ok(pair);
        }
        tries += 1;
    }
}

pub(crate) async fn a_short_outage_loses_nothing(lab: &Lab<'_>) -> Check {
    let mut pair = after_a_short_outage(lab).await?;
    pair.receive(5000).await?;
    pair.round_trip().await
}

/// The deadline is the watchdog's minute with no progress.
pub(crate) async fn a_connection_that_cannot_deliver_resets(lab: &Lab<'_>) -> Check {
    let (mut pair, _) = cut_off(lab).await?;
    pair.drain_reset().await?;
    is_lost(&pair)
}

/// The listener forgets the connection meanwhile, and then answers its checks as a new dial's.
pub(crate) async fn after_a_long_outage_it_recovers_or_resets(lab: &Lab<'_>) -> Check {
    let (mut pair, _) = cut_off(lab).await?;
    heal_after(lab, &mut pair, 20).await?;
    pair.until("the bytes or a reset", |sight| {
        sight.unread == 5000 || sight.reset.is_some()
    })
    .await?;
    match pair.sight().reset {
        Some(_) => is_lost(&pair),
        None => pair.delivered().await,
    }
}

/// A listener may forget a connection that says nothing for so long.
pub(crate) async fn after_a_spell_with_no_poll_it_recovers_or_resets(lab: &Lab<'_>) -> Check {
    let mut pair = open(lab, slow()).await?;
    pair.round_trip().await?;
    let spell = lab.control.sleep(Duration::from_secs(18));
    lab.ask("the spell to pass", spell).await?;
    pair.put(5000)?;
    pair.until("a flush or a reset", |sight| {
        sight.unflushed == 0 || sight.reset.is_some()
    })
    .await?;
    match pair.sight().reset {
        Some(_) => is_lost(&pair),
        None => pair.round_trip().await,
    }
}
