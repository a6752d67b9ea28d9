//! Asking a proxy for a tunnel to the peer (rule 28), by SOCKS5 or HTTP's CONNECT.
//!
//! A backend connects to the proxy, and opens a [`Tunnel`] on that [`Socket`].

mod http;
mod socks;

use alloc::{format, string::String};
use core::{
    fmt::{self, Display},
    net::IpAddr,
    pin::Pin,
    task::{Context, Poll, ready},
};
use std::io;

use futures::{AsyncRead, AsyncWrite};
use platform_core::{Address, ConnectError, ConnectErrorKind, Host, Proxy, ProxyProtocol};

/// A TCP connection to a proxy, with no buffer for what is written.
pub trait Socket: Unpin {
    /// Reads into `buffer`, and says how much. Zero means that the proxy has hung up.
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<io::Result<usize>>;

    /// Writes from the front of `data`, and says how much.
    fn poll_write(&mut self, cx: &mut Context<'_>, data: &[u8]) -> Poll<io::Result<usize>>;
}

/// Why there is no tunnel.
enum Failure {
    /// The proxy is at fault, or will not serve.
    Proxy(String),
    /// The proxy tried, and did not reach the peer.
    Peer(ConnectErrorKind, String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Proxy(match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                "it closed the connection before it had answered".into()
            }
            _ => format!("the connection failed before it had answered: {error}"),
        })
    }
}

/// The error of a dial whose proxy is at fault, as when it cannot be reached.
pub fn failed(proxy: &Proxy, cause: impl Display) -> ConnectError {
    ConnectError::new(ConnectErrorKind::Proxy, format!("{proxy}: {cause}"))
}

/// The peer's host and port, as a URL has them.
fn authority(peer: &Address) -> String {
    match peer.host() {
        Host::Ip(IpAddr::V6(ip)) => format!("[{ip}]:{}", peer.port()),
        host => format!("{host}:{}", peer.port()),
    }
}

/// A socket to a proxy. The handshakes read no byte past their own, since the peer may speak first.
pub struct Tunnel<'a, S> {
    socket: S,
    proxy: &'a Proxy,
    user_agent: &'a str,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// The proxy has not been told of the peer.
    Greeting,
    /// It has, and has said nothing since.
    AwaitingPeer,
    Replying,
}

impl<'a, S: Socket> Tunnel<'a, S> {
    /// Takes a `socket` that is connected to `proxy`. An HTTP proxy is told `user_agent`.
    pub fn new(socket: S, proxy: &'a Proxy, user_agent: &'a str) -> Self {
        Self {
            socket,
            proxy,
            user_agent,
            stage: Stage::Greeting,
        }
    }

    /// Has the proxy connect to `peer`. It has no time-out of its own.
    pub async fn open(&mut self, peer: &Address) -> Result<(), ConnectError> {
        let proxy = self.proxy;
        self.handshake(peer).await.map_err(|failure| match failure {
            Failure::Proxy(cause) => failed(proxy, cause),
            Failure::Peer(kind, cause) => {
                let peer = authority(peer);
                ConnectError::new(kind, format!("{proxy} did not reach {peer}: {cause}"))
            }
        })
    }

    async fn handshake(&mut self, peer: &Address) -> Result<(), Failure> {
        let credentials = self.proxy.credentials();
        match self.proxy.protocol() {
            ProxyProtocol::Socks5 => {
                socks::authenticate(&mut *self, credentials).await?;
                self.stage = Stage::AwaitingPeer;
                socks::connect(self, peer).await
            }
            ProxyProtocol::Http => {
                self.stage = Stage::AwaitingPeer;
                let user_agent = self.user_agent;
                http::connect(self, &authority(peer), user_agent, credentials).await
            }
            _ => Err(Failure::Proxy("this backend cannot speak to it".into())),
        }
    }

    /// The error for an [`open`](Self::open) that ran out of time. It is `time_out` if the proxy can have been
    /// waiting for the peer, and otherwise the proxy's failure.
    pub fn blame(&self, time_out: ConnectError) -> ConnectError {
        let cause = match self.stage {
            Stage::Greeting => "it timed out before it had taken the greeting and any credentials",
            Stage::AwaitingPeer => return time_out,
            Stage::Replying => "it timed out in the middle of its reply",
        };
        failed(self.proxy, cause)
    }

    /// Gives the socket back. After an [`open`](Self::open) that succeeded, it leads to the peer.
    pub fn into_socket(self) -> S {
        self.socket
    }
}

impl<S> fmt::Debug for Tunnel<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tunnel").finish_non_exhaustive()
    }
}

impl<S: Socket> AsyncRead for Tunnel<'_, S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let read = ready!(self.socket.poll_read(cx, buffer));
        if self.stage == Stage::AwaitingPeer {
            self.stage = Stage::Replying;
        }
        Poll::Ready(read)
    }
}

impl<S: Socket> AsyncWrite for Tunnel<'_, S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        data: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.socket.poll_write(cx, data)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
