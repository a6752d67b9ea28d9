//! Rules 14 and 17: a substream that is dropped as its connection's last handle.

use std::time::Duration;

use platform_core::{Framing, Limits};
use platform_peer::{Listen, Step, Until, relay::Conditions, webrtc::Order};

use super::{
    framing::{FIN, frame},
    opening::impatient,
    session::{Session, ask},
};
use crate::{
    check::{Check, Succeed},
    lab::{Lab, QUIET},
    pair::{Pair, intact_with_end},
};

/// It fits in one datagram, so a flush need not wait for the peer.
const SMALL: usize = 500;

/// An ordinary substream of a connection that has no other handle.
async fn last_handle<'a>(lab: &'a Lab<'a>, listen: Listen, framing: Framing) -> Check<Pair<'a>> {
    let options = lab.options(Limits::default())?.with_framing(framing);
    let mut session = Session::start_with(lab, listen, options).await?;
    let (mut handshake, pair) = (session.open().await?, session.open().await?);
    handshake.stream.reset();
    pair.tell([Step::AwaitEnd, Step::Finish]).await?;
    Ok(pair)
}

pub(crate) async fn the_last_handle_delivers_what_it_accepted(lab: &Lab<'_>) -> Check {
    for has_data in [true, false] {
        let mut pair = last_handle(lab, Listen::new(lab.transport()), Framing::Libp2p).await?;
        if has_data {
            pair.put(pair.stream.writable_bytes())?;
        }
        let (peer, sent) = pair.drop_stream();
        intact_with_end(&lab.observe(&peer, Until::Ended).await?, sent)?;
        ask(lab, peer.listener(), Order::AwaitCloses(1)).await?;
    }
    Ok(())
}

/// Sends `bytes`, which carry [`SMALL`] bytes of the pattern, and drops the handle during an outage.
async fn drop_in_an_outage(lab: &Lab<'_>, framing: Framing, bytes: &[u8]) -> Check {
    let path = Conditions::default().round_trip(Duration::from_millis(20));
    let mut pair = last_handle(lab, Listen::new(lab.transport()).through(path), framing).await?;
    let listener = pair.peer.listener().clone();
    let cut = listener.set_conditions(path.outage(true));
    lab.ask("the outage to begin", cut).await?;
    pair.stream
        .send(bytes)
        .succeeds("a send within the credit")?;
    pair.linger().await?;
    let (peer, _) = pair.drop_stream();
    lab.pause(QUIET).await?;
    lab.ask("the outage to end", listener.set_conditions(path))
        .await?;
    intact_with_end(&lab.observe(&peer, Until::Ended).await?, SMALL as u64)
}

pub(crate) async fn the_last_handle_repeats_what_was_lost(lab: &Lab<'_>) -> Check {
    let bytes = platform_peer::pattern::bytes(0, SMALL);
    drop_in_an_outage(lab, Framing::Libp2p, &bytes).await
}

pub(crate) async fn an_unframed_last_handle_repeats_what_was_lost(lab: &Lab<'_>) -> Check {
    let bytes = [frame(0, SMALL), FIN.into()].concat();
    drop_in_an_outage(lab, Framing::Unframed, &bytes).await
}

pub(crate) async fn the_last_handle_gives_up_on_a_peer_that_never_ends(lab: &Lab<'_>) -> Check {
    let (session, mut pair) = impatient(lab).await?;
    drop(session);
    pair.put(SMALL)?;
    pair.stream.close_send();
    pair.delivered_with_end().await?;
    let (peer, _) = pair.drop_stream();
    ask(lab, peer.listener(), Order::AwaitCloses(1))
        .await
        .map(drop)
}
