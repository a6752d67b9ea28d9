//! What a connection allocates against a peer that does not hold back. Only this thread's
//! allocations are counted, and it alone drives the connection.

use std::thread;

use allocation_counter::measure;
use futures::{
    FutureExt as _,
    executor::block_on,
    future::{Either, select},
};
use platform_core::{Limits, ResetKind, prelude::*};
use platform_peer::{Listen, Step, Transport, Until, webrtc::Order};
use platform_sockets::SocketStream;

use crate::rig::{Rig, bounded, echo, open};

const KIB: u64 = 1024;

/// Polls only `idle`, on which nothing comes, until `orders` end. They run on another thread:
/// the peer frees them, so here they would count as a leak.
pub(crate) fn drive_during(idle: &mut SocketStream, orders: impl Future<Output = ()> + Send) {
    let (orders, done) = orders.remote_handle();
    thread::scope(|scope| {
        scope.spawn(|| block_on(orders));
        if let Either::Right((filled, _)) = bounded(select(done, idle.fill(1))) {
            panic!("the idle substream gave {filled:?}");
        }
    });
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
        drive_during(&mut idle, async {
            peer.run([Step::Send(u64::MAX)]).await.unwrap();
            peer.wait(Until::Gone).await.unwrap();
        });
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
        drive_during(&mut idle, async {
            for _ in 0..rounds {
                rig.order(Order::Open(50)).await;
                opened += 50;
                rig.listener.stream(opened).seen().await.unwrap();
                rig.order(Order::AwaitChannels(5)).await;
            }
        });
    };
    offer(4);
    let cost = measure(|| offer(150));
    // Under 9 bytes for each. Steps that do not repeat take up to half of that, whatever the count.
    assert!(cost.bytes_current < 64 * KIB as i64, "{cost:?}");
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
