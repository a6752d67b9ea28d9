//! The libp2p frames beneath a substream, and channels whose caller writes them.

use platform_core::{Framing, Limits, ReadBuffer, StreamExt};
use platform_peer::{Listen, Step, Until, pattern, webrtc::Order};

use super::session::Session;
use crate::{
    Transport,
    check::{Check, Succeed, ensure, equal},
    lab::Lab,
    pair::{Pair, intact_with_end},
};

pub(super) const FIN: [u8; 3] = [2, 8, 0];
const FIN_ACK: [u8; 3] = [2, 8, 3];

/// The frame for `length` bytes of the pattern. Both lengths must take two bytes.
pub(super) fn frame(offset: u64, length: usize) -> Vec<u8> {
    let varint = |number: usize| [number as u8 | 0x80, (number >> 7) as u8];
    let payload = pattern::bytes(offset, length);
    [&varint(length + 3)[..], &[0x12], &varint(length), &payload].concat()
}

pub(crate) async fn frames_may_come_split_or_joined(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    let (empty, unknown_field) = ([0], [2, 0x18, 7]);
    let frames = [
        &frame(0, 200)[..],
        &empty,
        &unknown_field,
        &frame(200, 16_379),
        &FIN,
    ];
    let bytes = frames.concat();
    // The cuts fall inside a prefix, inside each payload and inside the FIN.
    let cuts = [0, 1, 100, 9000, bytes.len() - 1, bytes.len()];
    let messages = cuts
        .windows(2)
        .map(|cut| Step::Raw(bytes[cut[0]..cut[1]].to_vec()));
    pair.tell(messages.collect::<Vec<_>>()).await?;
    pair.drain_clean(200 + 16_379).await
}

/// litep2p's frames have 16,391 bytes, and go-libp2p allows 257 KiB.
pub(crate) async fn a_frame_may_be_larger_than_ours(lab: &Lab<'_>) -> Check {
    let mut pair = lab.open().await?;
    let varint = |n: usize| [n as u8 | 0x80, (n >> 7) as u8 | 0x80, (n >> 14) as u8];
    let mut offset = 0;
    for length in [16_384, 257 * 1024 - 4] {
        let payload = pattern::bytes(offset, length);
        let frame = [&varint(length + 4)[..], &[0x12], &varint(length), &payload].concat();
        let messages = frame.chunks(16_391).map(|part| Step::Raw(part.into()));
        pair.tell(messages.collect::<Vec<_>>()).await?;
        pair.receive(length as u64).await?;
        offset += length as u64;
    }
    Ok(())
}

async fn close(lab: &Lab<'_>, pair: &mut Pair<'_>) -> Check {
    pair.tell([Step::AwaitEnd, Step::Finish]).await?;
    pair.send(1000).await?;
    let closed = lab.expect("`close` to end", pair.stream.close()).await;
    closed.succeeds("`close`")
}

pub(crate) async fn both_fins_are_acknowledged_before_the_channel_closes(lab: &Lab<'_>) -> Check {
    let mut session = Session::start(lab).await?;
    let (_handshake, mut pair) = (session.open().await?, session.open().await?);
    close(lab, &mut pair).await?;
    drop(pair);
    let seen = session.order(Order::AwaitChannels(1)).await?;
    equal("the FIN_ACKs that the peer got", seen.fin_acks, 1)
}

pub(crate) async fn close_ends_without_a_fin_ack(lab: &Lab<'_>) -> Check {
    let mut session = Session::start(lab).await?;
    let mut pair = session.open().await?;
    session.tell(Order::WithholdFinAck).await?;
    close(lab, &mut pair).await?;
    intact_with_end(&pair.observe(Until::Ended).await?, pair.sent)
}

/// The handshake channel, which must be kept, and an ordinary one.
async fn unframed<'a>(lab: &'a Lab<'a>) -> Check<(Session<'a>, Pair<'a>, Pair<'a>)> {
    let options = lab
        .options(Limits::default())?
        .with_framing(Framing::Unframed);
    let mut session = Session::start_with(lab, Listen::new(Transport::WebRtc), options).await?;
    let handshake = session.open().await?;
    let pair = session.open().await?;
    let signals = pair.stream.signals_half_close();
    equal(
        "`signals_half_close` of an unframed channel",
        signals,
        false,
    )?;
    Ok((session, handshake, pair))
}

/// The peer takes a message that is not exactly one frame for an error.
pub(crate) async fn an_unframed_channel_sends_each_frame_in_one_message(lab: &Lab<'_>) -> Check {
    let (_session, _handshake, mut pair) = unframed(lab).await?;
    let bytes = [
        frame(0, 200),
        frame(200, 300),
        frame(500, 16_379),
        FIN.into(),
    ]
    .concat();
    for part in [&bytes[..1], &bytes[1..9000], &bytes[9000..]] {
        pair.stream
            .send(part)
            .succeeds("a send within the credit")?;
        pair.linger().await?;
    }
    intact_with_end(&pair.observe(Until::Ended).await?, 500 + 16_379)?;

    pair.tell([Step::Send(200), Step::Finish]).await?;
    let expected = [&FIN_ACK[..], &frame(0, 200), &FIN].concat();
    pair.until("the peer's frames", |sight| sight.unread >= expected.len())
        .await?;
    let seen = pair.stream.read_buffer();
    ensure(
        seen == ReadBuffer::Open(&expected),
        "the peer's frames as they were sent",
        seen,
    )
}

pub(crate) async fn a_dropped_unframed_channel_sends_what_it_accepted(lab: &Lab<'_>) -> Check {
    let (mut session, _handshake, mut pair) = unframed(lab).await?;
    let frames = (0..7).map(|index| frame(index * 16_000, 16_000));
    let bytes: Vec<u8> = frames.flatten().chain(FIN).collect();
    pair.stream
        .send(&bytes)
        .succeeds("a send within the credit")?;
    let (peer, _) = pair.drop_stream();
    session.order(Order::AwaitChannels(1)).await?;
    let seen = lab.observe(&peer, Until::Ended).await?;
    intact_with_end(&seen, 7 * 16_000)
}
