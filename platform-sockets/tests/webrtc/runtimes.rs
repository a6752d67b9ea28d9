//! A runtime whose socket dies, whose clock is not the system's, and whose names have dead addresses.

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

pub(crate) const TRANSPORTS: &[Transport] = &[
    Transport::WebRtc,
    #[cfg(feature = "webtransport")]
    Transport::WebTransport,
];

const NAME: &str = "peer.test";
/// The listener is at the last.
const ADDRESSES: [[u8; 4]; 4] = [
    [127, 0, 0, 2],
    [127, 0, 0, 3],
    [127, 0, 0, 4],
    [127, 0, 0, 1],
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
        assert_eq!(name, NAME);
        Ok(ADDRESSES.map(IpAddr::from).into())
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

/// Only Linux has all of 127/8 on its loopback.
#[cfg(target_os = "linux")]
#[test]
fn a_names_dead_addresses_are_passed_over() {
    for &transport in TRANSPORTS {
        let rig = Rig::new(Listen::echo(transport));
        let bind = |index: usize| {
            std::net::UdpSocket::bind((IpAddr::from(ADDRESSES[index]), rig.listener.port()))
                .unwrap()
        };
        // Two are silent, and the port between them is closed.
        let silent = [bind(0), bind(2)];
        drop(bind(1));
        let address = (rig.listener.address()).replace("ip4/127.0.0.1", &format!("dns/{NAME}"));
        let platform = SocketPlatform::new(Odd::default());
        bounded(async {
            let dial =
                platform.connect_multistream(&address.parse().unwrap(), DialOptions::default());
            echo(open(&mut dial.await.unwrap()).await, 100).await;
        });
        for socket in silent {
            socket.set_nonblocking(true).unwrap();
            socket
                .recv(&mut [0; 2048])
                .expect("an address was not tried");
        }
    }
}
