//! Native WebRTC and WebTransport against the reference peer, where the conformance suite cannot look: threads,
//! memory, lost datagrams and names.

mod idle;
mod logging;
mod memory;
mod names;
mod relay;
mod rig;
mod runtimes;
#[cfg(feature = "webtransport")]
mod webtransport;

use std::thread;

use platform_core::{Limits, ResetKind, prelude::*};
use platform_peer::{Host, Listen, Transport, Welcome, webrtc::Order};
use rig::{Rig, bounded, echo, open};

#[test]
fn substreams_on_threads_of_their_own_drive_each_other() {
    let rig = Rig::new(Listen::echo(Transport::WebRtc));
    let streams = bounded(async {
        let mut connection = rig.dial(Limits::default()).await;
        let mut streams = Vec::new();
        for _ in 0..8 {
            streams.push(open(&mut connection).await);
        }
        streams
    });
    // They end one after another, so the thread that polled last keeps going away.
    thread::scope(|scope| {
        for (stream, size) in streams.into_iter().zip(1..) {
            scope.spawn(move || bounded(echo(stream, size * 50_000)));
        }
    });
    bounded(rig.order(Order::AwaitCloses(1)));
}

/// Both sides then reset the SCTP stream at once, while its number is about to be used again.
#[test]
fn a_peer_that_closes_channels_itself_harms_no_later_substream() {
    let rig = Rig::new(Listen::echo(Transport::WebRtc));
    bounded(async {
        rig.order(Order::CloseEagerly).await;
        let mut connection = rig.dial(Limits::default()).await;
        for _ in 0..30 {
            let mut streams = Vec::new();
            for _ in 0..10 {
                streams.push(open(&mut connection).await);
            }
            streams.truncate(7);
            futures::future::join_all(streams.into_iter().map(|stream| echo(stream, 100))).await;
        }
    });
}

#[test]
fn lost_repeated_and_damaged_datagrams_lose_no_byte() {
    let rig = Rig::new(Listen::echo(Transport::WebRtc));
    let relay = relay::Relay::start(rig.listener.port());
    bounded(async {
        let mut connection = rig.dial_port(relay.port(), Limits::default()).await;
        echo(open(&mut connection).await, 300_000).await;
    });
    assert!(relay.stop() >= 10, "the relay did too little harm");
}

#[test]
fn a_name_is_resolved() {
    let rig = Rig::new(Listen::echo(Transport::WebRtc).host(Host::Name));
    bounded(async {
        let mut connection = rig.dial(Limits::default()).await;
        echo(open(&mut connection).await, 100).await;
    });
}

#[test]
fn a_closed_port_is_reported_as_such() {
    let rig = Rig::new(Listen::new(Transport::WebRtc).welcome(Welcome::Refuse));
    let reset = bounded(async { rig.dial(Limits::default()).await.next_substream().await });
    let reset = reset.unwrap_err();
    assert_eq!(reset.kind(), ResetKind::Io, "{reset}");
    assert!(reset.message().contains("refused"), "{reset}");
}

#[test]
fn an_idle_substream_notices_that_its_peer_has_vanished() {
    let rig = Rig::new(Listen::new(Transport::WebRtc));
    let mut stream = bounded(async { open(&mut rig.dial(Limits::default()).await).await });
    bounded(rig.order(Order::Vanish));
    bounded(stream.fill(1)).unwrap_err();
    let reset = stream.status().reset.unwrap();
    assert_eq!(reset.kind(), ResetKind::ConnectionLost, "{reset}");
}
