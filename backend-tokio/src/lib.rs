//! The native backend on tokio: TCP, TLS, WebSocket, secure WebSocket and, with their
//! features, WebRTC-direct and WebTransport.
//!
//! | To | Use |
//! | --- | --- |
//! | Name the runtime | [`Tokio::current`], or `Tokio::from` with a handle |
//! | Make a platform on it | [`TokioPlatform`]`::new` |
//! | Set its limits, policy, TLS roots, proxy or spawner | [`Builder::new`] |
//! | Dial, read and write | [`Network`](platform_core::Network) and [`StreamExt`](platform_core::StreamExt), from `platform_core::prelude` |
//!
//! ```
//! use backend_tokio::{Tokio, TokioPlatform};
//! use platform_core::{DialOptions, prelude::*};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let peer = platform_peer::Peer::start()?;
//! # let echo_server = &peer.greeting().echo[&platform_peer::Transport::Ws];
//! let platform = TokioPlatform::new(Tokio::current()?);
//! let mut stream = platform.connect_stream(&echo_server.parse()?, DialOptions::default()).await?;
//! stream.send(b"hello")?;
//! assert_eq!(stream.fill(5).await?, Some(&b"hello"[..]));
//! stream.close().await?;
//! # Ok(()) }
//! ```
//!
//! [`StreamIo`](platform_core::StreamIo) gives a stream tokio's `AsyncRead` and `AsyncWrite`.
//!
//! The features `webrtc`, `webtransport`, `bundled-roots` and `rustls` are those of [`platform_sockets`].

mod time;

use std::{
    io,
    net::{IpAddr, SocketAddr, ToSocketAddrs},
    pin::Pin,
    task::{Context, Poll, ready},
    time::Instant,
};

#[cfg(feature = "rustls")]
pub use platform_sockets::rustls;
pub use platform_sockets::{Builder, RootsError, SocketConnection, SocketStream, Task};
use platform_sockets::{OsSocket, Runtime, SocketPlatform, TcpSocket, UdpSocket};
use tokio::{
    io::{AsyncRead, AsyncWrite, Interest, ReadBuf},
    runtime::Handle,
    sync::Semaphore,
};

/// Each look-up holds a thread, until its end even if its dial is dropped.
static LOOK_UPS: Semaphore = Semaphore::const_new(64);

/// The platform on tokio. Its futures can be polled from any thread, for as long as the runtime runs.
/// After that its sockets fail, and its handles can still be dropped.
///
/// Do not block on them inside a tokio task, as with `futures::executor::block_on`. That stalls the
/// thread which would wake them, and they hang. Await them, or wrap the blocking call in
/// `tokio::task::block_in_place` or `spawn_blocking`.
pub type TokioPlatform = SocketPlatform<Tokio>;

/// A tokio runtime, which must have I/O and time enabled: tokio panics otherwise.
#[derive(Clone, Debug)]
pub struct Tokio(Handle);

/// [`Tokio::current`] was called outside a runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this thread is not in a tokio runtime: use `Tokio::from` with a handle of one")]
#[non_exhaustive]
pub struct NoRuntime;

impl Tokio {
    /// The runtime that the caller is in.
    pub fn current() -> Result<Self, NoRuntime> {
        Handle::try_current().map(Self).map_err(|_| NoRuntime)
    }

    /// tokio binds a socket to the runtime in which it is first polled.
    async fn inside<T>(&self, future: impl Future<Output = T>) -> T {
        let mut future = std::pin::pin!(future);
        std::future::poll_fn(|cx| {
            let _runtime = self.0.enter();
            future.as_mut().poll(cx)
        })
        .await
    }
}

impl From<Handle> for Tokio {
    fn from(handle: Handle) -> Self {
        Self(handle)
    }
}

impl Runtime for Tokio {
    type Tcp = Tcp;
    type Udp = Udp;

    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        let (query, turn) = ((name.to_owned(), 0), LOOK_UPS.acquire().await);
        let look_up = move || (query.to_socket_addrs(), turn);
        let (found, _turn) = self.0.spawn_blocking(look_up).await?;
        Ok(found?.map(|address| address.ip()).collect())
    }

    async fn connect_tcp(&self, address: SocketAddr) -> io::Result<Tcp> {
        let connect = tokio::net::TcpStream::connect(address);
        self.inside(connect).await.map(Tcp)
    }

    fn adopt_udp(&self, socket: std::net::UdpSocket) -> io::Result<Udp> {
        let _runtime = self.0.enter();
        tokio::net::UdpSocket::from_std(socket).map(Udp)
    }

    fn now(&self) -> Instant {
        time::now(&self.0)
    }

    fn sleep_until(&self, deadline: Instant) -> impl Future<Output = ()> + Send {
        time::sleep_until(&self.0, deadline)
    }

    fn spawn(&self, _name: &str, task: Task) {
        self.0.spawn(task);
    }
}

/// The TCP socket of [`Tokio`].
#[derive(Debug)]
pub struct Tcp(tokio::net::TcpStream);

impl TcpSocket for Tcp {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        let mut buffer = ReadBuf::new(buffer);
        let read = Pin::new(&mut self.0).poll_read(cx, &mut buffer);
        read.map_ok(|()| buffer.filled().len())
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, data)
    }

    fn os_socket(&self) -> OsSocket<'_> {
        OsSocket::new(&self.0)
    }
}

/// The UDP socket of [`Tokio`].
#[derive(Debug)]
pub struct Udp(tokio::net::UdpSocket);

impl UdpSocket for Udp {
    fn poll_receive_with(
        &self,
        cx: &mut Context<'_>,
        receive: &mut dyn FnMut() -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        loop {
            ready!(self.0.poll_recv_ready(cx))?;
            match self.0.try_io(Interest::READABLE, &mut *receive) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                received => return Poll::Ready(received),
            }
        }
    }

    fn os_socket(&self) -> OsSocket<'_> {
        OsSocket::new(&self.0)
    }
}
