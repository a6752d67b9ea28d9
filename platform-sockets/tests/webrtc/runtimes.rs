//! A runtime whose socket dies, and whose clock is not the system's.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    task::{Context, Poll},
    time::{Duration, Instant},
};

use backend_async_std::AsyncStd;
use platform_core::{DialOptions, Reset, ResetKind, prelude::*};
use platform_peer::{Listen, Transport, webrtc::Order};
use platform_sockets::{OsSocket, Runtime, SocketPlatform, Task, UdpSocket};

use crate::rig::{Rig, bounded, echo, open};

const TRANSPORTS: &[Transport] = &[
    Transport::WebRtc,
    #[cfg(feature = "webtransport")]
    Transport::WebTransport,
];

#[derive(Default)]
struct Faults {
    is_dead: AtomicBool,
    /// If set, a sleep moves the clock and ends at once.
    skips: AtomicBool,
    skipped_micros: AtomicU64,
}

#[derive(Default)]
struct Odd(AsyncStd, Arc<Faults>);

struct Udp(<AsyncStd as Runtime>::Udp, Arc<Faults>);

impl UdpSocket for Udp {
    fn poll_receive_with(
        &self,
        cx: &mut Context<'_>,
        receive: &mut dyn FnMut() -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        if self.1.is_dead.load(SeqCst) {
            return Poll::Ready(Err(io::ErrorKind::NotConnected.into()));
        }
        self.0.poll_receive_with(cx, receive)
    }

    fn os_socket(&self) -> OsSocket<'_> {
        self.0.os_socket()
    }
}

impl Runtime for Odd {
    type Tcp = <AsyncStd as Runtime>::Tcp;
    type Udp = Udp;

    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        self.0.resolve(name).await
    }

    async fn connect_tcp(&self, address: SocketAddr) -> io::Result<Self::Tcp> {
        self.0.connect_tcp(address).await
    }

    fn adopt_udp(&self, socket: std::net::UdpSocket) -> io::Result<Udp> {
        Ok(Udp(self.0.adopt_udp(socket)?, self.1.clone()))
    }

    fn now(&self) -> Instant {
        Instant::now() + Duration::from_micros(self.1.skipped_micros.load(SeqCst))
    }

    async fn sleep_until(&self, deadline: Instant) {
        let left = deadline.saturating_duration_since(self.now());
        if self.1.skips.load(SeqCst) {
            self.1
                .skipped_micros
                .fetch_add(left.as_micros() as u64 + 1, SeqCst);
        } else {
            self.0.sleep_until(Instant::now() + left).await;
        }
    }

    fn spawn(&self, name: &str, _: Task) {
        panic!("the library spawned {name}");
    }
}

/// How a working connection ends after `harm`, and how much later that is on the runtime's clock.
fn after(transport: Transport, harm: impl Fn(&Faults)) -> (Reset, Duration, Arc<Faults>) {
    let rig = Rig::new(Listen::echo(transport));
    let platform = SocketPlatform::new(Odd::default());
    let faults = platform.runtime().1.clone();
    bounded(async {
        let address = rig.listener.address().parse().unwrap();
        let dial = platform.connect_multistream(&address, DialOptions::default());
        let mut connection = dial.await.unwrap();
        echo(open(&mut connection).await, 100).await;
        rig.order(Order::Vanish).await;
        let start = platform.now();
        harm(&faults);
        let reset = connection.next_substream().await.unwrap_err();
        (reset, platform.now() - start, faults)
    })
}

#[test]
fn a_socket_that_fails_every_read_resets_the_connection() {
    for &transport in TRANSPORTS {
        let (reset, ..) = after(transport, |faults| faults.is_dead.store(true, SeqCst));
        assert_eq!(reset.kind(), ResetKind::ConnectionLost, "{reset}");
        assert!(reset.message().contains("socket is dead"), "{reset}");
    }
}

#[test]
fn every_timer_follows_the_runtimes_clock() {
    for &transport in TRANSPORTS {
        let (reset, time, faults) = after(transport, |faults| faults.skips.store(true, SeqCst));
        assert_eq!(reset.kind(), ResetKind::ConnectionLost, "{reset}");
        assert!((20..60).contains(&time.as_secs()), "{time:?}");
        assert!(faults.skipped_micros.load(SeqCst) > 0);
    }
}
