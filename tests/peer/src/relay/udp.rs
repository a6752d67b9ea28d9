//! Carries datagrams, with a socket toward the target for each dialler.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, HashMap},
    io,
    net::SocketAddr,
    pin::pin,
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use futures::future;
use socket2::SockRef;
use tokio::{
    net::UdpSocket,
    sync::Notify,
    task::{coop::consume_budget, spawn_local},
    time::{Instant, sleep_until},
};

use super::lane::{Lane, Network};

/// A datagram that the system drops would be a loss that nobody asked for.
const KERNEL_BUFFER: usize = 4 << 20;
const LARGEST_DATAGRAM: usize = 65_536;
/// The bound on all the datagrams that are on their way.
const MOST_HELD: usize = 64 << 20;
const FORGET_AFTER: Duration = Duration::from_secs(60);

pub(super) fn listen(
    target: SocketAddr,
    network: Arc<Network>,
) -> io::Result<(SocketAddr, impl Future<Output = ()> + Send)> {
    let front = UdpSocket::from_std(bind(target)?)?;
    let address = front.local_addr()?;
    Ok((address, async move {
        start(front, target, network);
        future::pending().await
    }))
}

fn start(front: UdpSocket, target: SocketAddr, network: Arc<Network>) {
    let switch = Rc::new(Switch {
        front,
        target,
        network,
        routes: RefCell::default(),
        held: RefCell::default(),
        rescheduled: Notify::new(),
        buffer: RefCell::new(vec![0; LARGEST_DATAGRAM]),
    });
    spawn_local(switch.clone().deliver());
    spawn_local(switch.hear_diallers());
}

fn bind(beside: SocketAddr) -> io::Result<std::net::UdpSocket> {
    let socket = std::net::UdpSocket::bind((beside.ip(), 0))?;
    socket.set_nonblocking(true)?;
    SockRef::from(&socket).set_recv_buffer_size(KERNEL_BUFFER)?;
    SockRef::from(&socket).set_send_buffer_size(KERNEL_BUFFER)?;
    Ok(socket)
}

struct Switch {
    front: UdpSocket,
    target: SocketAddr,
    network: Arc<Network>,
    routes: RefCell<HashMap<SocketAddr, Rc<Route>>>,
    held: RefCell<Held>,
    /// The first arrival is now an earlier one.
    rescheduled: Notify,
    buffer: RefCell<Vec<u8>>,
}

struct Route {
    dialler: SocketAddr,
    back: UdpSocket,
    /// By [`Toward`].
    lanes: RefCell<[Lane; 2]>,
    last_used: Cell<Instant>,
}

#[derive(Clone, Copy)]
enum Toward {
    Target,
    Dialler,
}

/// The datagrams that are on their way.
#[derive(Default)]
struct Held {
    /// By time of arrival, and then by a serial number.
    datagrams: BTreeMap<(Instant, u64), Datagram>,
    serial: u64,
    size: usize,
}

struct Datagram {
    route: Rc<Route>,
    toward: Toward,
    bytes: Vec<u8>,
}

impl Switch {
    async fn hear_diallers(self: Rc<Self>) {
        while self.front.readable().await.is_ok() {
            consume_budget().await;
            let mut buffer = self.buffer.borrow_mut();
            let Ok((length, dialler)) = self.front.try_recv_from(&mut buffer) else {
                continue;
            };
            match self.route(dialler) {
                Ok(route) => self.carry(&route, Toward::Target, &buffer[..length]),
                Err(error) => eprintln!("relay: no socket for a new dialler: {error}"),
            }
        }
    }

    fn route(self: &Rc<Self>, dialler: SocketAddr) -> io::Result<Rc<Route>> {
        if let Some(route) = self.routes.borrow().get(&dialler) {
            return Ok(route.clone());
        }
        let back = bind(self.target)?;
        back.connect(self.target)?;
        let route = Rc::new(Route {
            dialler,
            back: UdpSocket::from_std(back)?,
            lanes: RefCell::new(self.network.lanes()),
            last_used: Cell::new(Instant::now()),
        });
        self.routes.borrow_mut().insert(dialler, route.clone());
        spawn_local(self.clone().hear_target(route.clone()));
        Ok(route)
    }

    async fn hear_target(self: Rc<Self>, route: Rc<Route>) {
        let hear = async {
            while route.back.readable().await.is_ok() {
                consume_budget().await;
                let mut buffer = self.buffer.borrow_mut();
                // An error is the target's closed port, which the dialler meets as silence.
                if let Ok(length) = route.back.try_recv(&mut buffer) {
                    self.carry(&route, Toward::Dialler, &buffer[..length]);
                }
            }
        };
        let fall_silent = async {
            while route.last_used.get().elapsed() < FORGET_AFTER {
                sleep_until(route.last_used.get() + FORGET_AFTER).await;
            }
        };
        future::select(pin!(hear), pin!(fall_silent)).await;
        self.routes.borrow_mut().remove(&route.dialler);
    }

    fn carry(&self, route: &Rc<Route>, toward: Toward, bytes: &[u8]) {
        let now = Instant::now();
        route.last_used.set(now);
        let arrivals = route.lanes.borrow_mut()[toward as usize].datagram(bytes.len(), now);
        let mut held = self.held.borrow_mut();
        for arrival in arrivals.into_iter().flatten() {
            if held.size > MOST_HELD {
                self.network.counters().overflowed += 1;
                continue;
            }
            if held.next_arrival().is_none_or(|next| arrival < next) {
                self.rescheduled.notify_one();
            }
            let (route, bytes) = (route.clone(), bytes.to_vec());
            let datagram = Datagram {
                route,
                toward,
                bytes,
            };
            held.insert(arrival, datagram);
        }
        // The timer is only as fine as a millisecond, and traffic is a finer clock.
        self.send_due(&mut held, now);
    }

    async fn deliver(self: Rc<Self>) {
        loop {
            self.send_due(&mut self.held.borrow_mut(), Instant::now());
            let next = self.held.borrow().next_arrival();
            let next = next.unwrap_or_else(|| Instant::now() + FORGET_AFTER);
            future::select(pin!(sleep_until(next)), pin!(self.rescheduled.notified())).await;
        }
    }

    fn send_due(&self, held: &mut Held, now: Instant) {
        while let Some(datagram) = held.take_due(now) {
            let Datagram { route, bytes, .. } = &datagram;
            // Loopback never blocks, and a closed port is not the relay's concern.
            let _ = match datagram.toward {
                Toward::Target => SockRef::from(&route.back).send(bytes),
                Toward::Dialler => SockRef::from(&self.front).send_to(bytes, &route.dialler.into()),
            };
        }
    }
}

impl Held {
    fn next_arrival(&self) -> Option<Instant> {
        Some(self.datagrams.first_key_value()?.0.0)
    }

    fn insert(&mut self, arrival: Instant, datagram: Datagram) {
        self.serial += 1;
        self.size += datagram.size();
        self.datagrams.insert((arrival, self.serial), datagram);
    }

    fn take_due(&mut self, now: Instant) -> Option<Datagram> {
        let first = self.datagrams.first_entry()?;
        let datagram = (first.key().0 <= now).then(|| first.remove())?;
        self.size -= datagram.size();
        Some(datagram)
    }
}

impl Datagram {
    fn size(&self) -> usize {
        size_of::<Self>() + self.bytes.len()
    }
}
