//! The default native backend: TCP, TLS, WebSocket, secure WebSocket and, with their features,
//! WebRTC-direct and WebTransport.
//!
//! | To | Use |
//! | --- | --- |
//! | Make a platform | [`AsyncStdPlatform`]`::default()` |
//! | Set its limits, policy, TLS roots, proxy or spawner | `AsyncStdPlatform::builder()`, which gives a [`Builder`] |
//! | Dial, read and write | `Network` and `StreamExt`, from `platform_core::prelude` |
//!
//! ```
//! use backend_async_std::AsyncStdPlatform;
//! use platform_core::{DialOptions, prelude::*};
//!
//! # let peer = platform_peer::Peer::start()?;
//! # let echo_server = &peer.greeting().echo[&platform_peer::Transport::Tcp];
//! futures::executor::block_on(async {
//!     let platform = AsyncStdPlatform::default();
//!     let address = echo_server.parse()?;
//!     let mut stream = platform.connect_stream(&address, DialOptions::default()).await?;
//!     stream.send(b"hello")?;
//!     stream.close_send();
//!     assert_eq!(stream.fill(5).await?, Some(&b"hello"[..]));
//!     stream.close().await?;
//! #   Ok::<(), Box<dyn std::error::Error>>(())
//! })
//! # ?; Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Its futures run on any executor. async-std is no longer maintained (RUSTSEC-2025-0052), so it
//! only spawns tasks here, and none of its types is in a signature. Sockets and
//! timers come from async-io. `backend-tokio` is the same platform without it.
//!
//! The features `webrtc`, `webtransport`, `bundled-roots` and `rustls` are those of [`platform_sockets`].

mod reactor;

use std::{
    io,
    net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs},
    pin::Pin,
    task::{Context, Poll, ready},
    time::Instant,
};

use async_io::{Async, Timer};
use async_lock::Semaphore;
use async_std::io::{Read, Write};
#[cfg(feature = "rustls")]
pub use platform_sockets::rustls;
pub use platform_sockets::{Builder, RootsError, SocketConnection, SocketStream, Task};
use platform_sockets::{OsSocket, Runtime, SocketPlatform, TcpSocket, UdpSocket};

/// Each look-up holds a thread, until its end even if its dial is dropped.
static LOOK_UPS: Semaphore = Semaphore::new(64);

/// The platform on async-std. Make one with `default()` or `builder()`.
pub type AsyncStdPlatform = SocketPlatform<AsyncStd>;

/// async-std's global runtime.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct AsyncStd;

impl Runtime for AsyncStd {
    type Tcp = Tcp;
    type Udp = Udp;

    async fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        let (query, turn) = ((name.to_owned(), 0), LOOK_UPS.acquire().await);
        let (found, _turn) = blocking::unblock(move || (query.to_socket_addrs(), turn)).await;
        Ok(found?.map(|address| address.ip()).collect())
    }

    async fn connect_tcp(&self, address: SocketAddr) -> io::Result<Tcp> {
        reactor::start()?;
        Async::<TcpStream>::connect(address).await.map(Tcp)
    }

    fn adopt_udp(&self, socket: std::net::UdpSocket) -> io::Result<Udp> {
        reactor::start()?;
        Async::new_nonblocking(socket).map(Udp)
    }

    async fn sleep_until(&self, deadline: Instant) {
        if reactor::starts_by(deadline).await {
            Timer::at(deadline).await;
        }
    }

    fn spawn(&self, name: &str, task: Task) {
        let name = name.to_owned();
        // The executor's threads use the reactor.
        reactor::once_started(move || {
            if let Err(error) = async_std::task::Builder::new()
                .name(name.clone())
                .spawn(task)
            {
                log::error!("cannot spawn {name}: {error}");
            }
        });
    }
}

/// The TCP socket of [`AsyncStd`].
#[derive(Debug)]
pub struct Tcp(Async<TcpStream>);

impl TcpSocket for Tcp {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }

    fn poll_write(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, data)
    }

    fn os_socket(&self) -> OsSocket<'_> {
        OsSocket::new(&self.0)
    }
}

/// The UDP socket of [`AsyncStd`].
#[derive(Debug)]
pub struct Udp(Async<std::net::UdpSocket>);

impl UdpSocket for Udp {
    fn poll_receive_with(
        &self,
        cx: &mut Context<'_>,
        receive: &mut dyn FnMut() -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        loop {
            match receive() {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    ready!(self.0.poll_readable(cx))?;
                }
                received => return Poll::Ready(received),
            }
        }
    }

    fn os_socket(&self) -> OsSocket<'_> {
        OsSocket::new(&self.0)
    }
}
