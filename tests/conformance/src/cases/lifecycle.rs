//! Counts, a network change and shutdown (rules 31 to 33).

use std::{future, pin::pin, time::Duration};

use futures::{FutureExt, channel::oneshot};
use platform_core::{
    ConnectError, ConnectErrorKind, ConnectionExt, Counts, DialOptions, Limits, ResetKind,
    SendError, Stream, StreamExt,
};
use platform_peer::{Listen, Step, Until, Welcome};

use crate::{
    check::{Check, Stop, Succeed, ensure, equal},
    erased::AnyStream,
    lab::{Lab, QUIET},
    pair::{aborted, intact_with_end},
    wakes::only_when_woken,
};

/// A grace that no case reaches.
const HOUR: Duration = Duration::from_secs(3600);

fn fails_as<T>(dialled: Result<T, ConnectError>, kind: ConnectErrorKind) -> Check {
    equal(
        "the dial's failure",
        dialled.err().map(|error| error.kind()),
        Some(kind),
    )
}

fn open(counts: &Counts) -> [usize; 3] {
    [
        counts.pending_dials(),
        counts.streams(),
        counts.connections(),
    ]
}

/// Awaits `wait` as a task of its own would, and calls `act` once that task is asleep.
async fn woken_by<T>(lab: &Lab<'_>, wait: impl Future<Output = T>, act: impl FnOnce()) -> Check<T> {
    let mut wait = pin!(only_when_woken(wait));
    if lab.within(2, wait.as_mut()).await?.is_some() {
        return Err(Stop::broken("a wait on a silent peer to go on", "it end"));
    }
    act();
    Ok(lab.expect("the waiting task to be woken", wait).await)
}

pub(crate) async fn a_streams_life_is_counted(lab: &Lab<'_>) -> Check {
    let (listener, address) = lab.listen(Listen::new(lab.transport())).await?;
    let mut pair = lab.dial(&listener, &address, Limits::default()).await?;
    // A connection has its handshake substream too.
    let connections = usize::from(lab.transport().is_multistream());
    let counts = lab.platform.counts();
    equal("the dials", counts.dials(address.transport()), 1)?;
    equal(
        "what is open",
        open(&counts),
        [0, 1 + connections, connections],
    )?;

    pair.send(3000).await?;
    pair.flush().await?;
    pair.tell([Step::Send(2000)]).await?;
    pair.receive(2000).await?;
    pair.stream.reset();
    pair.stream.reset();
    drop(pair);
    let counts = lab.platform.counts();
    equal(
        "the bytes",
        (counts.bytes_sent(), counts.bytes_received()),
        (3000, 2000),
    )?;
    equal("the local resets", counts.resets(ResetKind::Local), 1)?;
    equal("what is open", open(&counts), [0, connections, connections])
}

pub(crate) async fn a_clean_end_counts_as_no_reset(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([Step::AwaitEnd, Step::Finish]).await?;
    let closed = lab.expect("`close` to end", pair.stream.close()).await;
    closed.succeeds("`close`")?;
    let counts = lab.platform.counts();
    let resets: u64 = ResetKind::ALL.iter().map(|&kind| counts.resets(kind)).sum();
    equal("the streams and resets", (counts.streams(), resets), (0, 0))
}

pub(crate) async fn a_failed_dial_is_counted_by_its_kind(lab: &Lab<'_>) -> Check {
    let refusing = Listen::new(lab.transport()).welcome(Welcome::Refuse);
    let (_reserved, address) = lab.listen(refusing).await?;
    let Err(error) = lab.dial_with(&address, DialOptions::default()).await? else {
        return Err(Stop::broken("the dial to fail", "it succeed"));
    };
    let counts = lab.platform.counts();
    equal(
        "the failures of its kind",
        counts.failed_dials(error.kind()),
        1,
    )?;
    equal("what is open", open(&counts), [0; 3])
}

pub(crate) async fn each_connection_has_its_own_id(lab: &Lab<'_>) -> Check {
    let (first, second) = (lab.open().await?, lab.open().await?);
    let ids = [first, second].map(|pair| pair.stream.details().id);
    ensure(0 < ids[0] && ids[0] < ids[1], "ids that rise from 1", ids)
}

pub(crate) async fn a_network_change_resets_a_stream_and_wakes_it(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.round_trip().await?;
    let read = woken_by(lab, pair.stream.fill(1), || lab.platform.network_changed()).await?;
    ensure(read.is_err(), "the read to fail", read)?;
    pair.shows("`ConnectionLost`", |s| {
        s.reset == Some(ResetKind::ConnectionLost)
    })?;
    if !lab.transport().is_multistream() {
        aborted(&lab.observe(&pair.peer, Until::Ended).await?)?;
    }
    lab.open().await?.round_trip().await
}

pub(crate) async fn a_send_after_a_network_change_fails(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    lab.platform.network_changed();
    let sent = pair.stream.send(b"a transaction");
    let is_lost =
        matches!(&sent, Err(SendError::Reset(reset)) if reset.kind() == ResetKind::ConnectionLost);
    ensure(is_lost, "the send to fail as `ConnectionLost`", sent)
}

pub(crate) async fn a_network_change_resets_a_connection_and_wakes_it(lab: &Lab<'_>) -> Check {
    let (_listener, address) = lab.listen(Listen::new(lab.transport())).await?;
    let dial = (lab.platform).connect_multistream(&address, lab.options(Limits::default())?);
    let mut connection = lab.expect("the dial", dial).await.succeeds("the dial")?;
    let opened = lab.expect("a substream", connection.open()).await;
    let _handshake = opened.succeeds("opening a substream")?;
    let accepted = woken_by(lab, connection.accept(), || lab.platform.network_changed()).await?;
    let kind = accepted.err().map(|reset| reset.kind());
    equal("the reset", kind, Some(ResetKind::ConnectionLost))?;
    equal("the connections", lab.platform.counts().connections(), 0)
}

/// Begins a dial whose handshake gets no answer, and gives how it ends once `act` is called.
async fn interrupted_dial(
    lab: &Lab<'_>,
    act: impl FnOnce(),
) -> Check<Result<AnyStream, ConnectError>> {
    let silent = Listen::new(lab.transport()).welcome(Welcome::Silent);
    let (_listener, address) = lab.listen(silent).await?;
    let dial = (lab.platform).connect_stream(&address, lab.options(Limits::default())?);
    equal(
        "the pending dials",
        lab.platform.counts().pending_dials(),
        1,
    )?;
    woken_by(lab, dial, act).await
}

pub(crate) async fn a_network_change_fails_a_pending_dial(lab: &Lab<'_>) -> Check {
    let dialled = interrupted_dial(lab, || lab.platform.network_changed()).await?;
    fails_as(dialled, ConnectErrorKind::ConnectionLost)
}

pub(crate) async fn a_shutdown_fails_pending_and_later_dials(lab: &Lab<'_>) -> Check {
    let begin = || {
        lab.platform
            .shutdown(HOUR)
            .now_or_never()
            .unwrap_or_default()
    };
    fails_as(
        interrupted_dial(lab, begin).await?,
        ConnectErrorKind::ShutDown,
    )?;
    let (listener, address) = lab.listen(Listen::new(lab.transport())).await?;
    let dialled = lab.dial_with(&address, DialOptions::default()).await?;
    fails_as(dialled, ConnectErrorKind::ShutDown)?;
    lab.pause(QUIET).await?;
    let reached = lab.ask("a count", listener.accepted()).await?;
    equal("the streams that the peer saw", reached, 0)
}

pub(crate) async fn a_shutdown_drops_every_task(lab: &Lab<'_>) -> Check {
    let spawn = lab.spawner()?;
    let (held, mut dropped) = oneshot::channel::<()>();
    spawn(Box::pin(async move {
        future::pending::<()>().await;
        drop(held);
    }));
    lab.pause(QUIET).await?;
    equal("the tasks", lab.platform.counts().tasks(), 1)?;
    let shutdown = only_when_woken(lab.platform.shutdown(HOUR));
    lab.expect("the shutdown to end", shutdown).await;
    let is_dropped = dropped.try_recv().is_err();
    ensure(is_dropped, "the task to be dropped", "it live on")?;

    let (ran, has_run) = oneshot::channel();
    spawn(Box::pin(async move { ran.send(()).unwrap_or_default() }));
    let has_run = lab.expect("a later task to be dropped", has_run).await;
    ensure(has_run.is_err(), "a later task not to run", "it run")
}

pub(crate) async fn a_shutdown_waits_for_a_dropped_stream(lab: &Lab<'_>) -> Check {
    lab.spawner()?;
    let mut pair = lab.open().await?;
    pair.stall().await?;
    pair.tell([Step::AwaitEnd, Step::Finish]).await?;
    let (peer, sent) = pair.drop_stream();
    let mut shutdown = pin!(only_when_woken(lab.platform.shutdown(HOUR)));
    let ended = lab.within(2, shutdown.as_mut()).await?;
    ensure(
        ended.is_none(),
        "the shutdown to wait for the stream",
        "it end",
    )?;
    lab.ask("the peer to resume", peer.resume()).await?;
    lab.expect("the shutdown to end", shutdown).await;
    intact_with_end(&lab.observe(&peer, Until::Ended).await?, sent)?;
    equal("the streams", lab.platform.counts().streams(), 0)
}

pub(crate) async fn a_shutdown_waits_for_a_close(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.round_trip().await?;
    pair.stream.begin_close();
    let mut shutdown = pin!(only_when_woken(lab.platform.shutdown(HOUR)));
    let ended = lab.within(2, shutdown.as_mut()).await?;
    ensure(
        ended.is_none(),
        "the shutdown to wait for the close",
        "it end",
    )?;
    pair.tell([Step::AwaitEnd, Step::Finish]).await?;
    let closed = lab.expect("`close` to end", pair.stream.close()).await;
    closed.succeeds("`close`")?;
    lab.expect("the shutdown to end", shutdown).await;
    Ok(())
}

pub(crate) async fn a_shutdown_gives_up_at_its_deadline(lab: &Lab<'_>) -> Check {
    lab.spawner()?;
    let (mut held, mut dropped) = (lab.open().await?, lab.open().await?);
    // Nobody polls it, so its close cannot end.
    held.stream.begin_close();
    dropped.stall().await?;
    let (peer, sent) = dropped.drop_stream();
    let shutdown = only_when_woken(lab.platform.shutdown(QUIET));
    lab.expect("the shutdown to end", shutdown).await;
    held.until("`ConnectionLost`", |s| {
        s.reset == Some(ResetKind::ConnectionLost)
    })
    .await?;
    equal("the streams", lab.platform.counts().streams(), 0)?;
    lab.ask("the peer to resume", peer.resume()).await?;
    let seen = lab.observe(&peer, Until::Ended).await?;
    // A system that found room after all may have taken the rest, and our end.
    intact_with_end(&seen, sent).or_else(|_| aborted(&seen))
}
