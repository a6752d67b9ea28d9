//! The muxer against the reference peer, which needs no Noise handshake.

use std::{future::poll_fn, pin::pin, time::Duration};

use backend_async_std::{AsyncStdPlatform, SocketConnection, SocketStream};
use futures::{
    AsyncReadExt, AsyncWriteExt, FutureExt,
    executor::block_on,
    future::{Either, join, select},
};
use libp2p_core::muxing::StreamMuxerExt;
use platform_core::{DialOptions, Limits, prelude::*};
use platform_peer::{
    End, Listen, Listener, Peer, Step, Transport, Until, relay::Conditions, webrtc::Order,
};

use super::{Muxer, Substream};

const PATIENCE: Duration = Duration::from_secs(120);

type Tested = Muxer<SocketConnection>;

/// Runs `test` on a connection whose first substream is done with, on a path that can be cut.
fn run(listen: Listen, test: impl AsyncFnOnce(Tested, &Listener)) {
    let (peer, platform) = (Peer::start().unwrap(), AsyncStdPlatform::default());
    let test = async {
        let listen = listen.through(Conditions::default());
        let listener = peer.control().listen(listen).await.unwrap();
        let limits = Limits::default().with_connect_timeout(PATIENCE).unwrap();
        let options = DialOptions::default().with_limits(limits);
        let dial = platform.connect_multistream(&listener.address().parse().unwrap(), options);
        let mut connection = dial.await.unwrap();
        let mut first = connection.open().await.unwrap();
        let mut muxer = Muxer::new(connection);
        beside(&mut muxer, listener.stream(0).seen()).await.unwrap();
        first.reset();
        drop(first);
        test(muxer, &listener).await;
    };
    block_on(platform.timeout(PATIENCE, test)).expect("a hang");
}

/// Polls the muxer meanwhile, as a swarm does.
async fn beside<T>(muxer: &mut Tested, work: impl Future<Output = T>) -> T {
    match select(pin!(work), poll_fn(|cx| muxer.poll_unpin(cx))).await {
        Either::Left((output, _)) => output,
        Either::Right((event, _)) => panic!("the muxer gave {event:?}"),
    }
}

fn open_now(muxer: &mut Tested) -> Substream<SocketStream> {
    let opened = poll_fn(|cx| muxer.poll_outbound_unpin(cx)).now_or_never();
    opened.expect("the open waited for the peer").unwrap()
}

async fn set_outage(listener: &Listener, is_cut: bool) {
    let conditions = Conditions::default().outage(is_cut);
    listener.set_conditions(conditions).await.unwrap();
}

#[test]
fn many_substreams_open_with_no_round_trip_between_them() {
    for transport in [Transport::WebRtc, Transport::WebTransport] {
        run(Listen::echo(transport), async |mut muxer, listener| {
            set_outage(listener, true).await;
            let mut substreams: Vec<_> = (0..20).map(|_| open_now(&mut muxer)).collect();
            // One that is given up takes no other's stream.
            substreams.remove(3);
            set_outage(listener, false).await;
            let echoes = substreams
                .iter_mut()
                .zip(0..)
                .map(async |(substream, byte)| {
                    substream.write_all(&[byte]).await.unwrap();
                    substream.close().await.unwrap();
                    let mut echo = Vec::new();
                    substream.read_to_end(&mut echo).await.unwrap();
                    assert_eq!(echo, [byte]);
                });
            beside(&mut muxer, futures::future::join_all(echoes)).await;
        });
    }
}

#[test]
fn a_close_delivers_what_was_written_and_ends_the_substreams_that_are_held() {
    for transport in [Transport::WebRtc, Transport::WebTransport] {
        run(Listen::new(transport), async |mut muxer, listener| {
            let (mut substream, theirs) = (open_now(&mut muxer), listener.stream(1));
            let script = theirs.run([Step::AwaitEnd, Step::Finish]);
            beside(&mut muxer, script).await.unwrap();
            beside(&mut muxer, substream.flush()).await.unwrap();
            set_outage(listener, true).await;
            substream.write_all(b"goodbye").await.unwrap();

            let (read, closed) = join(substream.read(&mut [0]), muxer.close()).await;
            closed.unwrap();
            assert!(read.unwrap_err().to_string().contains("was closed"));
            set_outage(listener, false).await;
            let seen = theirs.wait(Until::Ended).await.unwrap();
            assert_eq!((seen.received, seen.end), (7, Some(End::Fin)));
            listener.webrtc(Order::AwaitCloses(1)).await.unwrap();
        });
    }
}

#[test]
fn a_substream_that_is_still_opening_fails_with_its_connection() {
    run(
        Listen::new(Transport::WebRtc),
        async |mut muxer, listener| {
            set_outage(listener, true).await;
            let mut substream = open_now(&mut muxer);
            let fail = async {
                muxer.connection().unwrap().reset();
                poll_fn(|cx| muxer.poll_unpin(cx)).await
            };
            let (written, event) = join(substream.write(b"never"), fail).await;
            assert_eq!(
                written.unwrap_err().to_string(),
                event.unwrap_err().to_string()
            );
        },
    );
}
