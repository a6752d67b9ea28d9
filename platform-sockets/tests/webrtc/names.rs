//! WebRTC by name, whose look-up is inside the connection (rule 18).

use std::{
    error::Error,
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Mutex,
    time::{Duration, Instant},
};

use backend_async_std::AsyncStd;
use futures::{FutureExt, channel::oneshot};
use platform_core::{
    ConnectError, ConnectErrorKind, DialOptions, Limits, Policy, Reset, ResetKind, prelude::*,
};
use platform_peer::{Listen, Transport};
use platform_sockets::{Builder, Runtime, SocketConnection, Task};

use crate::rig::{Rig, bounded, echo};

type Answer = io::Result<Vec<IpAddr>>;

/// Its one look-up ends when the test gives the answer.
struct Held(AsyncStd, Mutex<Option<oneshot::Receiver<Answer>>>);

impl Runtime for Held {
    type Tcp = <AsyncStd as Runtime>::Tcp;
    type Udp = <AsyncStd as Runtime>::Udp;

    async fn resolve(&self, _: &str) -> Answer {
        let answer = self.1.lock().unwrap().take().expect("a second look-up");
        answer.await.unwrap()
    }

    async fn connect_tcp(&self, address: SocketAddr) -> io::Result<Self::Tcp> {
        self.0.connect_tcp(address).await
    }

    fn adopt_udp(&self, socket: std::net::UdpSocket) -> io::Result<Self::Udp> {
        self.0.adopt_udp(socket)
    }

    async fn sleep_until(&self, deadline: Instant) {
        self.0.sleep_until(deadline).await;
    }

    fn spawn(&self, name: &str, task: Task) {
        self.0.spawn(name, task);
    }
}

const LONG: Duration = Duration::from_secs(120);

struct Dialled {
    connection: Result<SocketConnection, ConnectError>,
    answer: oneshot::Sender<Answer>,
    _rig: Rig,
}

/// Dials a listener under `name`. The dial must end at its first poll.
fn dial(name: &str, policy: Policy, timeout: Duration) -> Dialled {
    let rig = Rig::new(Listen::echo(Transport::WebRtc));
    let address = (rig.listener.address()).replace("ip4/127.0.0.1", &format!("dns/{name}"));
    let (answer, held) = oneshot::channel();
    let runtime = Held(AsyncStd::default(), Mutex::new(Some(held)));
    let platform = Builder::new(runtime).policy(policy).build();
    let limits = Limits::default().with_connect_timeout(timeout).unwrap();
    let options = DialOptions::default().with_limits(limits);
    let dial = platform.connect_multistream(&address.parse().unwrap(), options);
    Dialled {
        connection: dial.now_or_never().expect("the dial waits"),
        answer,
        _rig: rig,
    }
}

fn loopback() -> Answer {
    Ok(vec![Ipv4Addr::LOCALHOST.into()])
}

fn cause(reset: &Reset) -> ConnectErrorKind {
    let source = reset.source().expect("no source");
    source.downcast_ref::<ConnectError>().unwrap().kind()
}

#[test]
fn substreams_that_were_asked_for_during_a_slow_look_up_open_after_it() {
    let dialled = dial("peer.test", Policy::default(), LONG);
    let mut connection = dialled.connection.unwrap();
    let fingerprints = *connection.fingerprints().unwrap();
    for _ in 0..3 {
        connection.open_substream().unwrap();
    }
    assert!(connection.next_substream().now_or_never().is_none());
    dialled.answer.send(loopback()).unwrap();
    connection.open_substream().unwrap();
    bounded(async {
        for size in 1..=4 {
            echo(connection.next_substream().await.unwrap().0, size).await;
        }
    });
    assert_eq!(connection.fingerprints(), Some(&fingerprints));
}

#[test]
fn a_name_that_does_not_resolve_or_is_banned_resets_the_connection() {
    let missing = Err(io::Error::other("no such name"));
    for (answer, kind, words) in [
        (missing, ConnectErrorKind::Lookup, "peer.test: no such name"),
        (loopback(), ConnectErrorKind::Forbidden, "is 127.0.0.1"),
    ] {
        let dialled = dial("peer.test", Policy::default().refuse_private(), LONG);
        dialled.answer.send(answer).unwrap();
        let reset = bounded(dialled.connection.unwrap().next_substream()).unwrap_err();
        assert_eq!((reset.kind(), cause(&reset)), (ResetKind::Io, kind));
        assert!(reset.message().contains(words), "{reset}");
    }
}

#[test]
fn a_look_up_that_never_ends_runs_into_the_connect_time_out() {
    let dialled = dial("peer.test", Policy::default(), Duration::from_millis(50));
    let reset = bounded(dialled.connection.unwrap().next_substream()).unwrap_err();
    assert_eq!(reset.kind(), ResetKind::TimedOut);
    assert!(reset.message().contains("the look-up"), "{reset}");
}

#[test]
fn a_reset_gives_the_look_up_up() {
    let dialled = dial("peer.test", Policy::default(), LONG);
    let mut connection = dialled.connection.unwrap();
    assert!(connection.next_substream().now_or_never().is_none());
    assert!(!dialled.answer.is_canceled());
    connection.reset();
    assert!(dialled.answer.is_canceled());
}

#[test]
fn a_name_that_no_resolver_may_see_fails_the_dial() {
    let dialled = dial("peer.onion", Policy::default(), LONG);
    let error = dialled.connection.unwrap_err();
    assert_eq!(error.kind(), ConnectErrorKind::Unsupported);
}
