//! Each order of half-close, and the orderly close (rules 9 and 11).

use std::time::Duration;

use platform_core::{
    ConnectErrorKind, DialOptions, Ended, Limits, ReceiveState, ResetKind, SendError, SendState,
    Stream, StreamExt,
};
use platform_peer::{Listen, Step, Until};

use crate::{
    Transport,
    check::{Check, Stop, Succeed, ensure, equal},
    lab::Lab,
    pair::{Pair, aborted, intact, intact_with_end},
};

pub(crate) async fn a_fin_follows_the_last_byte(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.stall().await?;
    pair.stream.close_send();
    pair.shows("`Closing`", |s| s.send == SendState::Closing)?;
    pair.linger().await?;
    pair.resume_peer().await?;
    pair.delivered_with_end().await?;
    pair.until("`Closed`", |s| s.send == SendState::Closed)
        .await
}

pub(crate) async fn reading_goes_on_after_our_end(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([Step::AwaitEnd, Step::Send(300_000), Step::Finish])
        .await?;
    pair.put(1000)?;
    pair.stream.close_send();
    pair.drain_clean(300_000).await?;
    pair.delivered_with_end().await
}

pub(crate) async fn sending_goes_on_after_the_peers_end(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([Step::Send(100), Step::Finish]).await?;
    pair.drain_clean(100).await?;
    pair.linger().await?;
    pair.shows("an open sending side", |s| s.send == SendState::Open)?;
    pair.send(300_000).await?;
    pair.stream.close_send();
    pair.delivered_with_end().await
}

pub(crate) async fn both_ends_may_cross(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.put(20_000)?;
    pair.stream.close_send();
    pair.have_done([Step::Send(20_000), Step::Finish]).await?;
    pair.drain_clean(20_000).await?;
    pair.delivered_with_end().await?;
    equal("the end", pair.ended().await, Ended::Finished)
}

pub(crate) async fn close_send_may_be_repeated(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.put(100)?;
    for _ in 0..2 {
        pair.stream.close_send();
        pair.stream.close_send();
        pair.flush().await?;
        pair.shows("`Closed`", |s| s.send == SendState::Closed)?;
    }
    pair.tell([Step::AwaitReceived(100), Step::Send(100), Step::Finish])
        .await?;
    pair.drain_clean(100).await?;
    pair.delivered_with_end().await
}

/// How the peer says that it will take no more.
fn stop(lab: &Lab<'_>) -> Step {
    match lab.transport() {
        Transport::WebRtc | Transport::WebTransport => Step::StopSending,
        _ => Step::Finish,
    }
}

pub(crate) async fn the_peer_can_stop_our_sending(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([Step::Send(100), stop(lab)]).await?;
    pair.until("sending to end", |s| s.send != SendState::Open)
        .await?;
    pair.shows("`Stopped`, with no credit and no reset", |s| {
        (s.send, s.writable, s.reset) == (SendState::Stopped, 0, None)
    })?;
    equal("a send", pair.stream.send(&[0]), Err(SendError::Stopped))?;
    pair.flush().await?;
    pair.receive(100).await
}

pub(crate) async fn a_flush_fails_if_a_stop_left_bytes_unsent(lab: &Lab<'_>) -> Check {
    flush_after_a_stop(lab, Limits::default()).await
}

/// Chromium drops about 128 KB at one go, which is all of such a buffer.
pub(crate) async fn a_flush_fails_if_a_stop_left_a_small_buffer_unsent(lab: &Lab<'_>) -> Check {
    flush_after_a_stop(lab, Limits::default().with_send_buffer(64 * 1024)?).await
}

async fn flush_after_a_stop(lab: &Lab<'_>, limits: Limits) -> Check {
    for stalls in [1, 4, 16, 64] {
        let mut pair = lab.open_with(limits).await?;
        for _ in 0..stalls {
            pair.stall().await?;
        }
        pair.tell([stop(lab)]).await?;
        pair.linger().await?;
        // A browser shows a Close only once its own has been read.
        pair.resume_peer().await?;
        pair.until("sending to end", |s| s.send != SendState::Open)
            .await?;
        // Whether the bytes got out first is a race, but `flush` must tell the truth about it.
        match lab.expect("`flush` to end", pair.stream.flush()).await {
            // A QUIC peer discards what it has not read when it sends STOP_SENDING (RFC 9000, 3.5), so
            // it cannot confirm them. Try again, with longer for its window to fill.
            Ok(()) if lab.transport() == Transport::WebTransport => {}
            Ok(()) => return pair.delivered().await,
            Err(_) => return pair.shows("a count of the lost bytes", |s| s.unflushed > 0),
        }
    }
    let expected = "`flush` to fail for bytes that the peer had no room for";
    Err(Stop::broken(expected, "it succeed on every try"))
}

async fn close(lab: &Lab<'_>, pair: &mut Pair<'_>) -> Check {
    let closed = lab.expect("`close` to end", pair.stream.close()).await;
    closed.succeeds("`close`")?;
    pair.shows("a finished stream with nothing unread", |s| {
        s.finished && s.receive == ReceiveState::Closed
    })?;
    pair.delivered_with_end().await
}

pub(crate) async fn close_flushes_and_ends_both_directions(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([Step::AwaitEnd, Step::Finish]).await?;
    pair.send(300_000).await?;
    close(lab, &mut pair).await
}

pub(crate) async fn close_discards_input(lab: &Lab<'_>) -> Check {
    let limits = Limits::default().with_read_buffer(1000)?;
    let mut pair = lab.open_with(limits).await?;
    pair.tell([Step::Send(300_000), Step::AwaitEnd, Step::Finish])
        .await?;
    pair.until("a full buffer", |s| s.unread == 1000).await?;
    pair.put(100)?;
    pair.stream.begin_close();
    pair.shows("`Discarding`, with nothing unread", |s| {
        (s.receive, s.unread) == (ReceiveState::Discarding, 0)
    })?;
    close(lab, &mut pair).await
}

pub(crate) async fn close_waits_for_the_peers_end(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.stream.begin_close();
    pair.delivered_with_end().await?;
    pair.linger().await?;
    pair.shows("the stream to wait for the peer's end", |s| {
        !s.finished && s.reset.is_none()
    })?;
    pair.tell([Step::Finish]).await?;
    close(lab, &mut pair).await
}

pub(crate) async fn close_may_follow_the_peers_end(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([Step::Send(100), Step::Finish]).await?;
    pair.until("the peer's end", |s| s.receive != ReceiveState::Open)
        .await?;
    close(lab, &mut pair).await
}

pub(crate) async fn close_fails_on_a_reset(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.put(100)?;
    pair.tell([Step::AwaitEnd, Step::Reset]).await?;
    let closed = lab.expect("`close` to end", pair.stream.close()).await;
    let failed = matches!(closed, Err(SendError::Reset(_)));
    ensure(failed, "`close` to fail with the reset", closed)?;
    intact(&lab.observe(&pair.peer, Until::Gone).await?, 100)
}

/// A stream with the shortest connect time-out that this machine can dial in.
async fn open_impatient<'a>(lab: &'a Lab<'_>) -> Check<Pair<'a>> {
    let mut timeout = Duration::from_millis(500);
    loop {
        let (listener, address) = lab.listen(Listen::new(lab.transport())).await?;
        let limits = Limits::default().with_connect_timeout(timeout)?;
        let options = DialOptions::default().with_limits(limits);
        match lab.dial_with(&address, options).await? {
            Err(error)
                if error.kind() == ConnectErrorKind::TimedOut && timeout < lab.backend.patience =>
            {
                timeout *= 2;
            }
            dialled => return lab.pair(dialled, &listener).await,
        }
    }
}

async fn close_times_out(lab: &Lab<'_>, pair: &mut Pair<'_>) -> Check {
    let closed = lab
        .expect("`close` to end by itself", pair.stream.close())
        .await;
    let has_timed_out =
        matches!(&closed, Err(SendError::Reset(reset)) if reset.kind() == ResetKind::TimedOut);
    ensure(has_timed_out, "`close` to time out", closed)
}

pub(crate) async fn close_gives_up_a_peer_that_never_ends(lab: &Lab<'_>) -> Check {
    let mut pair = open_impatient(lab).await?;
    pair.round_trip().await?;
    close_times_out(lab, &mut pair).await
}

pub(crate) async fn close_gives_up_a_peer_that_never_reads(lab: &Lab<'_>) -> Check {
    let mut pair = open_impatient(lab).await?;
    pair.stall().await?;
    close_times_out(lab, &mut pair).await?;
    pair.resume_peer().await?;
    let seen = lab.observe(&pair.peer, Until::Ended).await?;
    // A system that found room after all may have taken the rest, and our end.
    intact_with_end(&seen, pair.sent).or_else(|_| aborted(&seen))
}
