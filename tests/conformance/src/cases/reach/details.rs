//! What a stream knows of itself (rule 30).

use platform_core::DialOptions;
use platform_peer::{Host, Listen, Step};

use crate::{
    Capability, Transport,
    check::{Check, equal},
    lab::Lab,
    pair::Pair,
};

pub(crate) async fn the_address_reached_is_told(lab: &Lab<'_>) -> Check {
    let hosts = [
        (Host::Ip4, true),
        (Host::Ip6, lab.has(Capability::Ipv6)),
        (Host::Name, lab.has(Capability::Names)),
    ];
    for (host, _) in hosts.into_iter().filter(|(_, is_dialled)| *is_dialled) {
        let (listener, address) = lab.listen(Listen::new(lab.transport()).host(host)).await?;
        let dialled = lab.dial_with(&address, DialOptions::default()).await?;
        let pair = lab.pair(dialled, &listener).await?;
        let told = pair.stream.details().peer_address;
        // Only a host with no sockets, such as a browser, may be unable to tell.
        if told.is_some() || lab.backend.transports.contains(&Transport::Tcp) {
            let reached = (host.ip(), listener.port()).into();
            equal("the peer's address", told, Some(reached))?;
        }
    }
    Ok(())
}

pub(crate) async fn bytes_are_counted_without_framing(lab: &Lab<'_>) -> Check {
    let counts = |pair: &Pair<'_>| {
        let told = pair.stream.details();
        (told.bytes_sent, told.bytes_received)
    };
    let (listener, address) = lab.listen(Listen::new(lab.transport())).await?;
    let dialled = lab.dial_with(&address, DialOptions::default()).await?;
    let mut pair = lab.pair(dialled, &listener).await?;
    equal("the counts of a new stream", counts(&pair), (0, 0))?;
    pair.send(300_000).await?;
    pair.flush().await?;
    pair.tell([Step::Send(200_010)]).await?;
    pair.receive(200_000).await?;
    pair.until("the last bytes", |sight| sight.unread == 10)
        .await?;
    equal("the counts", counts(&pair), (300_000, 200_010))?;
    pair.stream.reset();
    equal(
        "the counts after a reset",
        counts(&pair),
        (300_000, 200_010),
    )
}
