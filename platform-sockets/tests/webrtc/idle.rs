//! What wakes an idle WebRTC connection, and what it sends.
//!
//! The test moves the dialler's clock from one timer to the next, and only once the listener has answered.
//! So a busy machine changes no count.

use std::{
    io,
    net::{self, IpAddr, Ipv4Addr, SocketAddr},
    pin::pin,
    sync::{Arc, Mutex, Weak},
    task::{Context, Poll, Waker},
    thread,
    time::{Duration, Instant},
};

use backend_async_std::AsyncStd;
use platform_core::{DialOptions, Reset, ResetKind, prelude::*};
use platform_peer::{Listen, Transport};
use platform_sockets::{
    OsSocket, Runtime, SocketConnection, SocketPlatform, SocketStream, Task, UdpSocket,
};

use crate::rig::{PATIENCE, Rig, bounded};

struct State {
    now: Instant,
    /// The deadlines of the sleeps, which are gone once dropped.
    timers: Vec<Weak<Instant>>,
    /// The hub gives its one waker to the socket and to every timer.
    waker: Waker,
}

/// A runtime whose clock stands still, and which wakes nothing by itself.
#[derive(Clone)]
struct Manual(Arc<Mutex<State>>);

struct Udp(net::UdpSocket, Manual);

impl UdpSocket for Udp {
    fn poll_receive_with(
        &self,
        cx: &mut Context<'_>,
        receive: &mut dyn FnMut() -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        self.1.0.lock().unwrap().waker = cx.waker().clone();
        match receive() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Poll::Pending,
            outcome => Poll::Ready(outcome),
        }
    }

    fn os_socket(&self) -> OsSocket<'_> {
        OsSocket::new(&self.0)
    }
}

impl Runtime for Manual {
    type Tcp = <AsyncStd as Runtime>::Tcp;
    type Udp = Udp;

    async fn resolve(&self, _: &str) -> io::Result<Vec<IpAddr>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    async fn connect_tcp(&self, _: SocketAddr) -> io::Result<Self::Tcp> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn adopt_udp(&self, socket: net::UdpSocket) -> io::Result<Udp> {
        Ok(Udp(socket, self.clone()))
    }

    fn now(&self) -> Instant {
        self.0.lock().unwrap().now
    }

    async fn sleep_until(&self, deadline: Instant) {
        let timer = Arc::new(deadline);
        self.0.lock().unwrap().timers.push(Arc::downgrade(&timer));
        while self.now() < *timer {
            futures::pending!();
        }
    }

    fn spawn(&self, _: &str, _: Task) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Datagram {
    Stun,
    /// On an idle connection, a heartbeat or its answer.
    Dtls,
}

/// A relay that moves datagrams only when it is told to.
struct Link {
    socket: net::UdpSocket,
    listener: SocketAddr,
    dialler: SocketAddr,
    is_cut: bool,
    /// By the dialler, with those that were lost.
    sent: Vec<Datagram>,
    received: Vec<Datagram>,
}

impl Link {
    /// Moves all that has been sent so far, which an empty datagram marks the end of. Says if there was any.
    fn carry(&mut self) -> bool {
        let ourselves = self.socket.local_addr().unwrap();
        self.socket.send_to(&[], ourselves).unwrap();
        let (mut buffer, mut has_carried) = ([0; 2048], false);
        while let (length @ 1.., source) = self.socket.recv_from(&mut buffer).unwrap() {
            // RFC 7983 tells them apart by the first byte.
            let kind = match buffer[0] {
                0..=3 => Datagram::Stun,
                _ => Datagram::Dtls,
            };
            let destination = if source == self.listener {
                self.received.push(kind);
                self.dialler
            } else {
                self.sent.push(kind);
                self.dialler = source;
                self.listener
            };
            if !self.is_cut {
                self.socket.send_to(&buffer[..length], destination).unwrap();
            }
            has_carried = true;
        }
        has_carried
    }

    fn is_answered(&self) -> bool {
        self.is_cut || self.sent.iter().all(|kind| self.received.contains(kind))
    }
}

struct Idle {
    runtime: Manual,
    link: Link,
    connection: SocketConnection,
    handshake: Option<SocketStream>,
    _rig: Rig,
}

/// One firing of a timer.
#[derive(Debug)]
struct WakeUp {
    /// Since the one before.
    after: Duration,
    sent: Vec<Datagram>,
}

impl Idle {
    fn new() -> Self {
        let rig = Rig::new(Listen::new(Transport::WebRtc));
        let socket = net::UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let address = rig.address_at(socket.local_addr().unwrap().port());
        let listener = (Ipv4Addr::LOCALHOST, rig.listener.port()).into();
        let runtime = Manual(Arc::new(Mutex::new(State {
            now: Instant::now(),
            timers: Vec::new(),
            waker: Waker::noop().clone(),
        })));
        let platform = SocketPlatform::new(runtime.clone());
        let dial = platform.connect_multistream(&address, DialOptions::default());
        let mut idle = Self {
            runtime,
            link: Link {
                socket,
                listener,
                dialler: listener,
                is_cut: false,
                sent: Vec::new(),
                received: Vec::new(),
            },
            connection: bounded(dial).unwrap(),
            handshake: None,
            _rig: rig,
        };
        idle.connection.open_substream().unwrap();
        idle.settle(|idle| idle.handshake.is_some()).unwrap();
        idle
    }

    /// Polls the connection and carries datagrams, until `is_done` holds and nothing is on its way.
    fn settle(&mut self, is_done: impl Fn(&Self) -> bool) -> Result<(), Reset> {
        let began = Instant::now();
        loop {
            let has_carried = self.link.carry();
            let waker = self.runtime.0.lock().unwrap().waker.clone();
            waker.wake();
            let cx = &mut Context::from_waker(Waker::noop());
            if let Poll::Ready(next) = pin!(self.connection.next_substream()).poll(cx) {
                self.handshake = Some(next?.0);
            }
            if !self.link.carry() && !has_carried && is_done(self) {
                return Ok(());
            }
            assert!(began.elapsed() < PATIENCE, "a hang");
            thread::sleep(Duration::from_millis(1));
        }
    }

    fn next_wake_up(&mut self) -> Result<WakeUp, Reset> {
        let mut state = self.runtime.0.lock().unwrap();
        let next = *state.timers.iter().filter_map(Weak::upgrade).min().unwrap();
        let after = next - state.now;
        state.now = next;
        drop(state);
        self.link.sent.clear();
        self.link.received.clear();
        self.settle(|idle| idle.link.is_answered())?;
        let sent = self.link.sent.clone();
        Ok(WakeUp { after, sent })
    }

    /// Passes the time up to the answer to the next `kind`, and says how many wake-ups that took.
    fn wait_for(&mut self, kind: Datagram) -> usize {
        let found = (1..10).find(|_| self.next_wake_up().unwrap().sent.contains(&kind));
        found.unwrap()
    }

    /// Nothing of the dial is on its way any more, and the listener has just been heard.
    fn after_a_heartbeat() -> Self {
        let mut idle = Self::new();
        idle.wait_for(Datagram::Stun);
        idle.wait_for(Datagram::Dtls);
        idle
    }
}

/// RFC 7675 allows no less, and pion calls a peer disconnected at the upper end.
fn is_consent_period(time: Duration) -> bool {
    (Duration::from_secs(4)..Duration::from_secs(5)).contains(&time)
}

#[test]
fn no_burst_of_checks_follows_the_dial() {
    let mut idle = Idle::new();
    let connected = idle.runtime.now();
    // The other is the handshake's last timer, which is left to run out.
    assert!(idle.wait_for(Datagram::Stun) <= 2);
    assert!(is_consent_period(idle.runtime.now() - connected));
}

#[test]
fn it_wakes_once_for_each_consent_check_and_for_nothing_else() {
    let mut idle = Idle::after_a_heartbeat();
    for count in 1..=30 {
        let wake_up = idle.next_wake_up().unwrap();
        assert!(is_consent_period(wake_up.after), "{count}: {wake_up:?}");
        if count % 2 == 0 {
            assert_eq!(wake_up.sent, [Datagram::Stun, Datagram::Dtls]);
        } else {
            assert_eq!(wake_up.sent, [Datagram::Stun]);
        }
    }
}

/// str0m forgets a peer whose last check is 15 s old. The worst outage begins just as a check leaves.
#[test]
fn a_check_arrives_in_time_after_an_outage_of_ten_seconds() {
    let mut idle = Idle::after_a_heartbeat();
    let last_check = idle.runtime.now();
    idle.link.is_cut = true;
    idle.next_wake_up().unwrap();
    let outage_ends = idle.runtime.now() + Duration::from_secs(10);
    loop {
        let is_check = idle.next_wake_up().unwrap().sent.contains(&Datagram::Stun);
        if is_check && idle.runtime.now() >= outage_ends {
            break;
        }
    }
    assert!(idle.runtime.now() - last_check < Duration::from_secs(15));

    idle.link.is_cut = false;
    let pauses = Vec::from_iter((0..5).map(|_| idle.next_wake_up().unwrap().after));
    assert!(is_consent_period(pauses[4]), "{pauses:?}");
}

#[test]
fn a_silent_peer_is_given_up_after_30_seconds() {
    let mut idle = Idle::after_a_heartbeat();
    let last_heard = idle.runtime.now();
    idle.link.is_cut = true;
    let reset = (0..100).find_map(|_| idle.next_wake_up().err()).unwrap();
    assert_eq!(reset.kind(), ResetKind::ConnectionLost, "{reset}");
    assert_eq!(idle.runtime.now() - last_heard, Duration::from_secs(30));
}
