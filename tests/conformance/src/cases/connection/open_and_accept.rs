//! Rule 16: `open` and `accept`, each of which waits for one side's substreams.

use futures::FutureExt;
use platform_core::{ConnectionExt, OpenError};
use platform_peer::{Until, webrtc::Order};

use super::session::Session;
use crate::{
    check::{Check, Stop, Succeed, ensure, equal},
    erased::AnyStream,
    lab::Lab,
    pair::Pair,
};

async fn open(lab: &Lab<'_>, session: &mut Session<'_>) -> Check<AnyStream> {
    let opened = lab.expect("`open` to end", session.connection.open());
    opened.await.succeeds("`open`")
}

/// Checks that `stream` is the listener's next, and so that bytes flow between the two.
async fn joins<'a>(session: &mut Session<'a>, stream: AnyStream) -> Check<Pair<'a>> {
    let mut pair = session.pair(stream);
    pair.observe(Until::Accepted).await?;
    pair.round_trip().await?;
    Ok(pair)
}

pub(crate) async fn open_leaves_inbound_substreams_to_accept(lab: &Lab<'_>) -> Check {
    let mut session = Session::start(lab).await?;
    let mut handshake = session.open().await?;
    session.tell(Order::Open(1)).await?;
    let theirs = session.listener.stream(1);
    handshake
        .beside("the peer to open it", theirs.seen())
        .await?;
    handshake.round_trip().await?;

    let outbound = open(lab, &mut session).await?;
    let inbound = lab.expect("`accept` to end", session.connection.accept());
    let inbound = inbound.await.succeeds("`accept`")?;
    let _inbound = joins(&mut session, inbound).await?;
    joins(&mut session, outbound).await.map(drop)
}

pub(crate) async fn accept_leaves_outbound_substreams_to_open(lab: &Lab<'_>) -> Check {
    let mut session = Session::start(lab).await?;
    let mut handshake = session.open().await?;
    session.ask_for(1)?;
    let ours = session.listener.stream(1);
    handshake
        .beside("the substream to open", ours.seen())
        .await?;
    handshake.round_trip().await?;

    if let Some(accepted) = lab.within(1, session.connection.accept()).await? {
        let seen = accepted.map_or_else(|reset| reset.to_string(), |_| "a substream".into());
        return Err(Stop::broken("`accept` to wait for the peer", seen));
    }
    let outbound = open(lab, &mut session).await?;
    let _outbound = joins(&mut session, outbound).await?;
    session.stays_quiet().await
}

pub(crate) async fn a_cancelled_open_leaves_its_substream_to_the_next(lab: &Lab<'_>) -> Check {
    const SUBSTREAMS: usize = 3;
    const CANCELLATIONS: usize = 2;
    let mut session = Session::start(lab).await?;
    let mut pairs = Vec::new();
    // The first waits for the handshake. A later one may open at once, and cannot then be cancelled.
    for _ in 0..SUBSTREAMS {
        let early = (0..CANCELLATIONS).find_map(|_| session.connection.open().now_or_never());
        let stream = match early {
            Some(opened) => opened.succeeds("`open`")?,
            None => open(lab, &mut session).await?,
        };
        pairs.push(joins(&mut session, stream).await?);
    }
    session.stays_quiet().await?;
    let seen = session.order(Order::Report).await?;
    equal("the peer's channels", seen.channels, SUBSTREAMS)
}

pub(crate) async fn open_and_accept_give_the_connections_reset(lab: &Lab<'_>) -> Check {
    let mut session = Session::start(lab).await?;
    let _handshake = session.open().await?;
    session.tell(Order::HangUp).await?;
    let accepted = lab.expect("`accept` to fail", session.connection.accept());
    let Err(reset) = accepted.await else {
        return Err(Stop::broken("`accept` to fail", "a substream"));
    };
    let opened = lab.expect("`open` to fail", session.connection.open());
    let error = opened.await.err();
    let is_same = error == Some(OpenError::Reset(reset));
    ensure(is_same, "`open` to fail with the same reset", error)
}
