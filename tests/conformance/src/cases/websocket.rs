//! What is particular to WebSocket: its Close (rule 10), and its frames (rules 7 and 12).

use platform_core::{Ended, Limits, ResetKind, SendState, Stream};
use platform_peer::{End, Step, Until, pattern};

use crate::{
    Capability,
    check::{Check, ensure, equal},
    lab::Lab,
    pair::{Pair, aborted},
};

/// The first byte of a frame: the bit for a message's last fragment, and the opcode.
pub(super) const LAST: u8 = 0x80;
pub(super) const CONTINUATION: u8 = 0x0;
pub(super) const TEXT: u8 = 0x1;
pub(super) const BINARY: u8 = 0x2;
const RESERVED: u8 = 0x3;
pub(super) const PING: u8 = LAST | 0x9;

/// A frame of at most 125 bytes.
pub(super) fn frame(first: u8, payload: &[u8]) -> Step {
    Step::Raw([&[first, payload.len() as u8], payload].concat())
}

pub(crate) async fn messages_of_every_form_are_bytes(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    let text = "\u{feff}naïve 🦀".as_bytes();
    let (head, tail) = text.split_at(text.len() - 2);
    pair.tell([
        frame(LAST | BINARY, &[]),
        frame(BINARY, &[0, 1]),
        frame(PING, &[9]),
        frame(CONTINUATION, &[]),
        frame(LAST | CONTINUATION, &[255]),
        frame(LAST | TEXT, &[]),
        // The fragments part inside a character.
        frame(TEXT, head),
        frame(LAST | CONTINUATION, tail),
        frame(LAST | BINARY, &[2]),
    ])
    .await?;
    let expected = [&[0, 1, 255], text, &[2]].concat();
    pair.work("the last message", |pair| {
        Ok(pair.stream.read_buffer().bytes().ends_with(&[2]))
    })
    .await?;
    equal("the bytes", pair.stream.read_buffer().bytes(), &expected)
}

/// Reads to a reset, which must be of this kind if the backend tells causes.
async fn is_reset_for(lab: &Lab<'_>, pair: &mut Pair<'_>, kind: ResetKind) -> Check {
    let reset = pair.drain_reset().await?;
    let right = reset.kind() == kind || !lab.has(Capability::TellsCauses);
    ensure(right, &format!("a reset of the kind {kind:?}"), reset)?;
    aborted(&lab.observe(&pair.peer, Until::Ended).await?)
}

pub(crate) async fn a_message_above_the_limit_resets(lab: &Lab<'_>) -> Check {
    let limits = Limits::default().with_websocket_message(1000)?;
    let mut pair = lab.open_with(limits).await?;
    pair.tell([Step::Say(pattern::bytes(0, 1000))]).await?;
    pair.receive(1000).await?;
    pair.tell([Step::Say(pattern::bytes(1000, 1001))]).await?;
    is_reset_for(lab, &mut pair, ResetKind::Overflow).await
}

pub(crate) async fn a_claim_of_a_huge_frame_resets(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    let header = [&[LAST | BINARY, 127][..], &(1u64 << 40).to_be_bytes()].concat();
    pair.tell([Step::Raw(header)]).await?;
    is_reset_for(lab, &mut pair, ResetKind::Overflow).await
}

pub(crate) async fn a_protocol_violation_resets(lab: &Lab<'_>) -> Check {
    for violation in [
        frame(LAST | RESERVED, &[]),
        frame(LAST | CONTINUATION, &[0]),
    ] {
        let mut pair = lab.open().await?;
        pair.tell([violation]).await?;
        is_reset_for(lab, &mut pair, ResetKind::Protocol).await?;
    }
    Ok(())
}

pub(crate) async fn text_that_is_not_utf8_resets(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([frame(LAST | TEXT, &[0xc3, 0x28])]).await?;
    is_reset_for(lab, &mut pair, ResetKind::Protocol).await
}

pub(crate) async fn only_websocket_cannot_signal_a_half_close(lab: &Lab<'_>) -> Check {
    let signals = lab.open().await?.stream.signals_half_close();
    let expected = !lab.transport().is_websocket();
    equal("`signals_half_close`", signals, expected)
}

pub(crate) async fn close_send_writes_no_close_frame(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.put(1000)?;
    pair.stream.close_send();
    pair.flush().await?;
    pair.shows("`Closed`", |s| s.send == SendState::Closed)?;
    pair.delivered().await?;
    pair.linger().await?;
    let seen = pair.tell([Step::Send(100_000), Step::Finish]).await?;
    equal("the end that the peer saw", seen.end, None)?;
    pair.drain_clean(100_000).await
}

pub(crate) async fn a_normal_close_is_clean_and_answered(lab: &Lab<'_>) -> Check {
    for code in [Some(1000), None] {
        let mut pair = lab.open().await?;
        pair.tell([Step::Send(100), Step::Close(code)]).await?;
        pair.drain_clean(100).await?;
        equal("the end", pair.ended().await, Ended::Finished)?;
        let end = lab.observe(&pair.peer, Until::Ended).await?.end;
        let answered = matches!(end, Some(End::Close(None | Some(1000))));
        ensure(answered, "the peer to get a normal Close", end)?;
    }
    Ok(())
}

pub(crate) async fn any_other_close_code_is_a_reset(lab: &Lab<'_>) -> Check {
    for code in [1001, 1011, 4321] {
        let mut pair = lab.open().await?;
        pair.tell([Step::Send(100), Step::Close(Some(code))])
            .await?;
        let reset = pair.drain_reset().await?;
        let seen = (reset.kind(), reset.close_code());
        equal("the reset", seen, (ResetKind::Peer, Some(code)))?;
        equal("the bytes read before it", pair.read, 100)?;
    }
    Ok(())
}

pub(crate) async fn an_end_with_no_close_is_a_reset(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    pair.tell([Step::Send(100), Step::Cut]).await?;
    pair.drain_reset().await.map(drop)
}
