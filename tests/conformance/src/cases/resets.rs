//! A reset from the peer in each state, and what is left to read (rules 12 and 13).

use platform_core::{ReadBuffer, ReceiveState, Reset, ResetKind, SendState, Stream};
use platform_peer::{Step, Until};

use crate::{
    Capability, Transport,
    check::{Check, ensure, equal},
    lab::{Lab, QUIET},
    pair::Pair,
};

/// Reads to the reset that the peer has sent, which must show on both sides.
async fn is_reset_by_peer(lab: &Lab<'_>, pair: &mut Pair<'_>) -> Check<Reset> {
    let reset = pair.drain_reset().await?;
    // Beneath a WebSocket, an RST is also an end with no Close.
    let lost = lab.transport().is_websocket() && reset.kind() == ResetKind::ConnectionLost;
    let right = lost || reset.kind() == ResetKind::Peer || !lab.has(Capability::TellsCauses);
    ensure(right, "a reset by the peer", &reset)?;
    equal(
        "the status's reset",
        pair.stream.status().reset,
        Some(&reset),
    )?;
    pair.shows("both sides to be reset", |s| {
        (s.receive, s.send, s.finished) == (ReceiveState::Reset, SendState::Reset, false)
    })?;
    Ok(reset)
}

/// Sends until that fails, as it must once the peer has reset.
async fn send_until_reset(lab: &Lab<'_>, pair: &mut Pair<'_>) -> Check {
    let sending = pair.work("sending to fail", |pair| {
        if pair.sight().unflushed == 0 {
            pair.put_towards(pair.sent + 1000)?;
        }
        Ok(pair.sight().send != SendState::Open)
    });
    lab.progress.ignore_during(sending).await?;
    // There a reset is two frames, and the one that only stops our sending may come first.
    if lab.transport() == Transport::WebTransport {
        pair.until("the reset", |s| s.send != SendState::Stopped)
            .await?;
    }
    pair.shows("a reset sending side", |s| s.send == SendState::Reset)
}

pub(crate) async fn the_peer_resets_an_idle_stream(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.round_trip().await?;
    pair.tell([Step::Reset]).await?;
    is_reset_by_peer(lab, &mut pair).await.map(drop)
}

pub(crate) async fn the_peer_resets_a_stalled_stream(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.stall().await?;
    lab.ask("the peer to reset", pair.peer.abort()).await?;
    is_reset_by_peer(lab, &mut pair).await.map(drop)
}

pub(crate) async fn the_peer_resets_after_our_end(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.put(100)?;
    pair.stream.close_send();
    pair.flush().await?;
    pair.delivered().await?;
    pair.tell([Step::Reset]).await?;
    is_reset_by_peer(lab, &mut pair).await.map(drop)
}

pub(crate) async fn a_channel_closed_with_no_fin_is_a_reset(lab: &Lab<'_>) -> Check {
    super::websocket::an_end_with_no_close_is_a_reset(lab).await
}

pub(crate) async fn the_first_reason_stays(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([Step::Reset]).await?;
    let first = pair.drain_reset().await?;
    for call in [Stream::reset, Stream::close_send, Stream::begin_close] {
        call(&mut pair.stream);
        equal("the reason", pair.stream.status().reset, Some(&first))?;
        let buffer = pair.stream.read_buffer();
        equal("the read buffer", buffer, ReadBuffer::Reset(&first))?;
    }
    Ok(())
}

pub(crate) async fn a_clean_end_that_is_read_late_is_no_reset(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.put(100)?;
    pair.stream.close_send();
    pair.flush().await?;
    pair.have_done([Step::AwaitReceived(100), Step::Send(1000), Step::Finish])
        .await?;
    lab.pause(QUIET).await?;
    pair.drain_clean(1000).await?;
    pair.ended().await;
    pair.shows("a finished stream", |s| s.finished && s.reset.is_none())
}

pub(crate) async fn unread_bytes_outlast_the_peers_reset(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([Step::Send(1000)]).await?;
    pair.until("the reply", |s| s.unread == 1000).await?;
    pair.tell([Step::Reset]).await?;
    pair.until("the reset", |s| s.receive != ReceiveState::Open)
        .await?;
    pair.shows("`Resetting`, with the reply unread", |s| {
        (s.receive, s.unread, s.send) == (ReceiveState::Resetting, 1000, SendState::Reset)
    })?;
    pair.drain_reset().await.map(drop)
}

/// Has a send, not a read, meet a reset that came behind a reply. Gives the bytes that are read.
async fn reply_and_reset(lab: &Lab<'_>) -> Check<u64> {
    let mut pair = lab.open().await?;
    pair.tell([Step::Send(1000), Step::Reset]).await?;
    lab.observe(&pair.peer, Until::Gone).await?;
    lab.pause(QUIET).await?;
    send_until_reset(lab, &mut pair).await?;
    pair.drain_reset().await?;
    Ok(pair.read)
}

pub(crate) async fn a_failed_send_does_not_make_a_clean_end(lab: &Lab<'_>) -> Check {
    reply_and_reset(lab).await.map(drop)
}

pub(crate) async fn a_reply_outlasts_a_failed_send(lab: &Lab<'_>) -> Check {
    lab.require(Capability::KeepsDataAtReset)?;
    let read = reply_and_reset(lab).await?;
    equal("the bytes read before the reset", read, 1000)
}

pub(crate) async fn a_clean_end_outlasts_a_later_reset(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([Step::Send(1000), Step::Finish]).await?;
    pair.until("the peer's end", |s| s.receive != ReceiveState::Open)
        .await?;
    pair.have_done([Step::Reset]).await?;
    send_until_reset(lab, &mut pair).await?;
    pair.drain_clean(1000).await
}

pub(crate) async fn a_local_reset_discards_both_buffers(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([Step::Send(1000)]).await?;
    pair.until("the input", |s| s.unread == 1000).await?;
    pair.put(1000)?;
    pair.stream.reset();
    pair.shows("a local reset with nothing unread", |s| {
        (s.reset, s.receive, s.unread) == (Some(ResetKind::Local), ReceiveState::Reset, 0)
    })?;
    let seen = pair.observe(Until::Ended).await?;
    equal("the bytes that the peer got", seen.received, 0)
}
