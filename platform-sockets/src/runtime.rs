//! What a runtime has to supply.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    pin::Pin,
    task::{Context, Poll},
    time::Instant,
};

use socket2::SockRef;

/// A task of the client's, ready to be spawned.
pub type Task = Pin<Box<dyn Future<Output = ()> + Send>>;

/// An async runtime's resolver, sockets, timers and executor.
pub trait Runtime: Send + Sync + 'static {
    /// A connected TCP socket.
    type Tcp: TcpSocket;
    /// A connected UDP socket. Only WebRTC and WebTransport use one.
    type Udp: UdpSocket;

    /// All the addresses of `name`, in the system's order of preference.
    fn resolve(&self, name: &str) -> impl Future<Output = io::Result<Vec<IpAddr>>> + Send;

    /// Connects to `address`. Dropping the future closes the socket.
    fn connect_tcp(
        &self,
        address: SocketAddr,
    ) -> impl Future<Output = io::Result<Self::Tcp>> + Send;

    /// Registers a socket that is connected and non-blocking already.
    fn adopt_udp(&self, socket: std::net::UdpSocket) -> io::Result<Self::Udp>;

    /// The time by which [`sleep_until`](Self::sleep_until) goes. Only a runtime whose clock can
    /// differ from the system's, as it may in tests, needs to define this.
    fn now(&self) -> Instant {
        Instant::now()
    }

    /// Waits for `deadline`, which is at most a day away. Dropping the future frees its timer.
    fn sleep_until(&self, deadline: Instant) -> impl Future<Output = ()> + Send;

    /// Runs `task` in the background. `name` is for diagnostics.
    fn spawn(&self, name: &str, task: Task);
}

/// A non-blocking TCP socket, with no buffer in user space. Dropping it closes it, and must not
/// shut it down first, or a reset would begin with a FIN.
///
/// Each method makes one attempt. If that would block, it arranges to wake the latest waker.
pub trait TcpSocket: Send + Sync + Unpin + 'static {
    /// Reads into `buffer`, which is never empty. Zero bytes mean the end.
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>>;

    /// Writes from the front of `data`. It must not raise SIGPIPE, and `std`'s `write` does not.
    fn poll_write(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>>;

    /// The system's socket, for options, shutting down, and writes that are large or must not wait for a
    /// poll. So [`poll_write`](Self::poll_write) does not see every byte.
    fn os_socket(&self) -> OsSocket<'_>;
}

/// A connected, non-blocking UDP socket.
pub trait UdpSocket: Send + Sync + 'static {
    /// Calls `receive`, which makes one system call on the socket, and gives its result.
    ///
    /// If that is `WouldBlock`, it arranges to wake the latest waker when the socket is readable, and
    /// is pending. The caller makes the system call so that it can take many datagrams at once.
    fn poll_receive_with(
        &self,
        cx: &mut Context<'_>,
        receive: &mut dyn FnMut() -> io::Result<usize>,
    ) -> Poll<io::Result<usize>>;

    /// The system's socket, for those reads and for sending. A reset must leave without waiting for
    /// a poll.
    fn os_socket(&self) -> OsSocket<'_>;
}

/// A borrowed socket of the system's.
#[derive(Debug)]
pub struct OsSocket<'a>(pub(crate) SockRef<'a>);

impl<'a> OsSocket<'a> {
    /// Borrows the descriptor of `socket`.
    #[cfg(not(windows))]
    pub fn new(socket: &'a impl std::os::fd::AsFd) -> Self {
        Self(socket.into())
    }

    /// Borrows the handle of `socket`.
    #[cfg(windows)]
    pub fn new(socket: &'a impl std::os::windows::io::AsSocket) -> Self {
        Self(socket.into())
    }
}
