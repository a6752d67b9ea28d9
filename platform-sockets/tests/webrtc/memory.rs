//! What a connection allocates against a peer that does not hold back. Only this thread's
//! allocations are counted, and it alone drives the connection.

use std::pin::pin;

use allocation_counter::measure;
use futures::future::{Either, select};
use platform_core::{Limits, ResetKind, prelude::*};
use platform_peer::{Listen, Step, Transport, Until, webrtc::Order};
use platform_sockets::SocketStream;

use crate::rig::{Rig, bounded, echo, open};

const KIB: u64 = 1024;

/// Awaits `future`, and polls only `idle`, on which nothing comes.
pub(crate) async fn beside<T>(idle: &mut SocketStream, future: impl Future<Output = T>) -> T {
    match select(pin!(future), idle.fill(1)).await {
        Either::Left((output, _)) => output,
        Either::Right((filled, _)) => panic!("the idle substream gave {filled:?}"),
    }
}

#[test]
fn a_flood_costs_no_more_than_the_inbound_queue() {
    let rig = Rig::new(Listen::new(Transport::WebRtc));
    let limits = Limits::default().with_inbound_queue(2048 * 1024).unwrap();
    let mut connection = bounded(rig.dial(limits));
    let mut idle = bounded(open(&mut connection));
    let mut flooded = bounded(open(&mut connection));
    let peer = rig.listener.stream(1);
    let cost = measure(|| {
        bounded(beside(&mut idle, async {
            peer.run([Step::Send(u64::MAX)]).await.unwrap();
            peer.wait(Until::Gone).await.unwrap();
        }));
    });
    assert!(
        (2048 * KIB..2560 * KIB).contains(&cost.bytes_max),
        "{cost:?}"
    );
    assert!(cost.bytes_current < 256 * KIB as i64, "{cost:?}");
    bounded(flooded.fill(1)).unwrap_err();
    assert_eq!(flooded.status().reset.unwrap().kind(), ResetKind::Overflow);
}

#[test]
fn refused_substreams_leave_nothing() {
    let rig = Rig::new(Listen::new(Transport::WebRtc));
    let limits = Limits::default().with_inbound_substreams(4).unwrap();
    let mut connection = bounded(rig.dial(limits));
    let mut idle = bounded(open(&mut connection));
    let mut opened = 0;
    let mut offer = |rounds| {
        bounded(beside(&mut idle, async {
            for _ in 0..rounds {
                rig.order(Order::Open(50)).await;
                opened += 50;
                rig.listener.stream(opened).seen().await.unwrap();
                rig.order(Order::AwaitChannels(5)).await;
            }
        }));
    };
    offer(4);
    let cost = measure(|| offer(30));
    assert!(cost.bytes_current < 32 * KIB as i64, "{cost:?}");
    assert!(cost.bytes_max < 512 * KIB, "{cost:?}");
}

#[test]
fn finished_substreams_leave_nothing() {
    let rig = Rig::new(Listen::echo(Transport::WebRtc));
    let mut connection = bounded(rig.dial(Limits::default()));
    let mut run = |count| {
        bounded(async {
            for _ in 0..count {
                echo(open(&mut connection).await, 100).await;
            }
        });
    };
    run(100);
    let cost = measure(|| run(1000));
    assert!(cost.bytes_current < 32 * KIB as i64, "{cost:?}");
}
