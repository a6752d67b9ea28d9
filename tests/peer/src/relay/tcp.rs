//! Carries TCP connections: bytes in order, then the end or the reset that followed them.

use std::{cell::Cell, io, net::SocketAddr, pin::pin, sync::Arc, time::Duration};

use futures::{StreamExt, channel::mpsc, future};
use socket2::SockRef;
use tokio::{
    io::Interest,
    net::{TcpListener, TcpSocket, TcpStream},
    sync::{Notify, Semaphore},
    task::{coop::consume_budget, spawn_local},
    time::{Instant, sleep, sleep_until},
};

use super::lane::{Lane, Network};

const READ_SIZE: usize = 64 * 1024;
/// The most that is on its way in one direction: 40 MiB/s at a round trip of 200 ms.
const WINDOW: usize = 4 << 20;

pub(super) fn listen(
    target: SocketAddr,
    network: Arc<Network>,
) -> io::Result<(SocketAddr, impl Future<Output = ()> + Send)> {
    let socket = match target {
        SocketAddr::V4(_) => TcpSocket::new_v4()?,
        SocketAddr::V6(_) => TcpSocket::new_v6()?,
    };
    socket.bind(SocketAddr::new(target.ip(), 0))?;
    let listener = socket.listen(1024)?;
    Ok((listener.local_addr()?, accept(listener, target, network)))
}

async fn accept(listener: TcpListener, target: SocketAddr, network: Arc<Network>) {
    loop {
        match listener.accept().await {
            Ok((dialler, _)) => drop(spawn_local(carry(dialler, target, network.clone()))),
            // A dialler that has gone already, or no free descriptor: neither lasts.
            Err(_) => sleep(Duration::from_millis(10)).await,
        }
    }
}

/// One end of a carried connection. It resets when dropped, unless both directions ended cleanly.
struct Side {
    socket: TcpStream,
    /// A write has failed. That takes the socket's error, and reads then look like a clean end.
    is_broken: Cell<bool>,
    broke: Notify,
}

enum Event {
    Bytes(Vec<u8>),
    End,
    Reset,
}

async fn carry(dialler: TcpStream, target: SocketAddr, network: Arc<Network>) -> io::Result<()> {
    let dialler = Side::new(dialler)?;
    let [up, down] = network.lanes();
    network.outage_over().await;
    let target = Side::new(TcpStream::connect(target).await?)?;
    let ends = Cell::new(0);
    let up = pin!(forward(&dialler, &target, up, &network, &ends));
    let down = pin!(forward(&target, &dialler, down, &network, &ends));
    future::select(up, down).await;
    if ends.get() == 2 {
        SockRef::from(&dialler.socket).set_linger(None)?;
        SockRef::from(&target.socket).set_linger(None)?;
    }
    Ok(())
}

/// Serves one direction, and returns when the whole connection is over.
async fn forward(from: &Side, to: &Side, mut lane: Lane, network: &Network, ends: &Cell<u8>) {
    let window = Semaphore::new(WINDOW);
    let (sender, mut events) = mpsc::unbounded();
    let post = |arrival, event| drop(sender.unbounded_send((arrival, event)));
    let reading = async {
        loop {
            wait_until(lane.has_room_at(Instant::now())).await;
            match from.read(lane.burst().min(READ_SIZE)).await {
                Ok(bytes) if !bytes.is_empty() => {
                    if let Ok(room) = window.acquire_many(bytes.len() as u32).await {
                        room.forget();
                    }
                    let arrival = lane.segments(bytes.len(), Instant::now());
                    post(arrival, Event::Bytes(bytes));
                }
                Ok(_) if !from.is_broken.get() => {
                    post(lane.segments(0, Instant::now()), Event::End);
                    let error = pin!(from.socket.ready(Interest::ERROR));
                    future::select(error, pin!(from.broke.notified())).await;
                    break;
                }
                _ => break,
            }
        }
        post(lane.segments(0, Instant::now()), Event::Reset);
        future::pending::<()>().await;
    };
    let writing = async {
        while let Some((arrival, event)) = events.next().await {
            wait_until(arrival).await;
            network.outage_over().await;
            let written = match event {
                Event::Bytes(bytes) => {
                    let written = to.write(&bytes).await;
                    window.add_permits(bytes.len());
                    written
                }
                Event::End => SockRef::from(&to.socket)
                    .shutdown(std::net::Shutdown::Write)
                    .inspect(|()| ends.set(ends.get() + 1)),
                Event::Reset => return,
            };
            if written.is_err() {
                to.is_broken.set(true);
                to.broke.notify_one();
            } else if ends.get() == 2 {
                return;
            }
        }
    };
    future::select(pin!(reading), pin!(writing)).await;
}

/// The timer would round a wait of nothing up to a millisecond.
async fn wait_until(time: Instant) {
    if time > Instant::now() {
        sleep_until(time).await;
    }
}

impl Side {
    fn new(socket: TcpStream) -> io::Result<Self> {
        SockRef::from(&socket).set_linger(Some(Duration::ZERO))?;
        socket.set_nodelay(true)?;
        Ok(Self {
            socket,
            is_broken: Cell::new(false),
            broke: Notify::new(),
        })
    }

    async fn read(&self, most: usize) -> io::Result<Vec<u8>> {
        consume_budget().await;
        loop {
            self.socket.readable().await?;
            let mut bytes = Vec::with_capacity(most);
            match self.socket.try_read_buf(&mut bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                outcome => {
                    bytes.shrink_to_fit();
                    return outcome.map(|_| bytes);
                }
            }
        }
    }

    async fn write(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            self.socket.writable().await?;
            match self.socket.try_write(bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                written => bytes = &bytes[written?..],
            }
        }
        Ok(())
    }
}
