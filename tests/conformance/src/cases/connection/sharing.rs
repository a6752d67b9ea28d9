//! Rule 17: substreams share a connection, and each fends for itself.

use std::pin::pin;

use futures::future::{Either, select};
use platform_core::{Limits, ResetKind};
use platform_peer::{Listen, Step, Until};

use super::session::Session;
use crate::{
    Capability, Transport,
    check::{Check, Stop, equal},
    lab::Lab,
    pair::{UNBOUNDED, aborted},
};

pub(crate) async fn an_unread_substream_leaves_the_others_running(lab: &Lab<'_>) -> Check {
    let mut session = Session::start(lab).await?;
    let (mut live, mut unread) = (session.open().await?, session.open().await?);
    // This is more than SCTP's receive window, which all the channels share. Where a substream has a
    // window of its own, it is more than that.
    let is_slowed = lab.has(Capability::SlowsPeer);
    let bytes = if is_slowed { UNBOUNDED } else { 3 << 20 };
    unread.tell([Step::Send(bytes), Step::Finish]).await?;
    unread
        .until("the first bytes", |sight| sight.unread > 0)
        .await?;
    live.round_trip().await?;
    if is_slowed {
        live.linger().await?;
    } else {
        live.beside_sender(&unread.peer).await?;
    }
    live.round_trip().await?;
    unread.drain_clean(bytes).await
}

pub(crate) async fn a_reset_substream_leaves_the_others_running(lab: &Lab<'_>) -> Check {
    let mut session = Session::start(lab).await?;
    let (mut theirs, mut ours) = (session.open().await?, session.open().await?);
    let mut live = session.open().await?;
    theirs.tell([Step::Send(100_000), Step::Reset]).await?;
    theirs.drain_reset().await?;
    ours.tell([Step::Send(100_000)]).await?;
    ours.send(100_000).await?;
    ours.stream.reset();
    live.round_trip().await?;
    aborted(
        &live
            .beside("the reset to arrive", ours.peer.wait(Until::Ended))
            .await?,
    )?;
    session.open().await?.round_trip().await
}

pub(crate) async fn a_bad_frame_resets_its_substream_alone(lab: &Lab<'_>) -> Check {
    let mut session = Session::start(lab).await?;
    let mut live = session.open().await?;
    let one_byte_too_large = vec![0x81, 0x88, 0x10];
    let claims_four_gib = vec![0xff, 0xff, 0xff, 0xff, 0x0f];
    let field_longer_than_its_frame = vec![3, 0x12, 5, 0];
    for frame in [
        one_byte_too_large,
        claims_four_gib,
        field_longer_than_its_frame,
    ] {
        let mut pair = session.open().await?;
        pair.tell([Step::Raw(frame)]).await?;
        let reset = pair.drain_reset().await?;
        equal("the reset's kind", reset.kind(), ResetKind::Protocol)?;
        aborted(
            &live
                .beside("the reset to arrive", pair.peer.wait(Until::Ended))
                .await?,
        )?;
        live.round_trip().await?;
    }
    Ok(())
}

pub(crate) async fn overflow_resets_the_substream_that_holds_the_most(lab: &Lab<'_>) -> Check {
    const KIB: u64 = 1024;
    let limits = Limits::default()
        .with_inbound_queue(512 * 1024)?
        .with_read_buffer(1024)?;
    let listen = Listen::new(Transport::WebRtc);
    let mut session = Session::start_with(lab, listen, lab.options(limits)?).await?;
    let (mut modest, mut flooded) = (session.open().await?, session.open().await?);
    // Neither passes the limit alone, and the last straw is the modest one's.
    flooded.tell([Step::Send(448 * KIB)]).await?;
    modest.beside_sender(&flooded.peer).await?;
    modest.tell([Step::Send(128 * KIB)]).await?;
    let ended = flooded.peer.wait(Until::Ended);
    aborted(&modest.beside("the fullest to be reset", ended).await?)?;

    let reset = flooded.drain_reset().await?;
    equal("the reset's kind", reset.kind(), ResetKind::Overflow)?;
    modest.receive(128 * KIB).await?;
    modest.round_trip().await
}

pub(crate) async fn substreams_take_turns_to_send(lab: &Lab<'_>) -> Check {
    let mut session = Session::start(lab).await?;
    let (mut greedy, mut modest) = (session.open().await?, session.open().await?);
    greedy.send(256 * 1024).await?;
    // The greedy one is always polled first, and always has more to send.
    let hogging = greedy.send(UNBOUNDED);
    let sharing = async {
        modest.send(256 * 1024).await?;
        modest.delivered().await
    };
    match select(pin!(hogging), pin!(sharing)).await {
        Either::Left((hogged, _)) => hogged.and(Err(Stop::broken(
            "256 KiB to get through beside a busy substream",
            format!("{UNBOUNDED} bytes of that one go first"),
        ))),
        Either::Right((shared, _)) => shared,
    }
}
