//! Asking a proxy for a tunnel to the peer (rule 28).

mod http;
#[cfg(feature = "socks")]
mod socks;

use std::{
    fmt::Display,
    io,
    net::IpAddr,
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures::{AsyncRead, AsyncWrite};
use platform_core::{Address, ConnectError, ConnectErrorKind, Host, Proxy, ProxyProtocol};

use crate::TcpSocket;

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

pub(super) fn failed(proxy: &Proxy, cause: impl Display) -> ConnectError {
    ConnectError::new(ConnectErrorKind::Proxy, format!("{proxy}: {cause}"))
}

/// Fails unless this build speaks to such a proxy.
pub(super) fn check(proxy: &Proxy) -> Result<(), ConnectError> {
    let cause = match proxy.protocol() {
        ProxyProtocol::Http => return Ok(()),
        ProxyProtocol::Socks5 if cfg!(feature = "socks") => return Ok(()),
        ProxyProtocol::Socks5 => "a SOCKS5 proxy needs the backend's `socks` feature".to_owned(),
        _ => format!("this backend cannot use {proxy}"),
    };
    Err(ConnectError::new(ConnectErrorKind::Unsupported, cause))
}

/// The peer's host and port, as a URL has them.
fn authority(peer: &Address) -> String {
    match peer.host() {
        Host::Ip(IpAddr::V6(ip)) => format!("[{ip}]:{}", peer.port()),
        host => format!("{host}:{}", peer.port()),
    }
}

/// A socket to a proxy. The handshakes read no byte past their own, since the peer may speak first.
pub(super) struct Tunnel<'a, S> {
    socket: S,
    proxy: &'a Proxy,
    has_spoken: bool,
}

impl<'a, S: TcpSocket> Tunnel<'a, S> {
    /// `proxy` has passed [`check`].
    pub(super) fn new(socket: S, proxy: &'a Proxy) -> Self {
        Self {
            socket,
            proxy,
            has_spoken: false,
        }
    }

    pub(super) async fn open(&mut self, peer: &Address) -> Result<(), ConnectError> {
        let proxy = self.proxy;
        let opened = match proxy.protocol() {
            #[cfg(feature = "socks")]
            ProxyProtocol::Socks5 => socks::open(self, peer, proxy.credentials()).await,
            ProxyProtocol::Http => http::open(self, &authority(peer), proxy.credentials()).await,
            _ => return check(proxy),
        };
        opened.map_err(|failure| match failure {
            Failure::Proxy(cause) => failed(proxy, cause),
            Failure::Peer(kind, cause) => {
                let peer = authority(peer);
                ConnectError::new(kind, format!("{proxy} did not reach {peer}: {cause}"))
            }
        })
    }

    /// Lays a time-out on the proxy, unless it can have been waiting for the peer.
    pub(super) fn blame(&self, time_out: ConnectError) -> ConnectError {
        let cause = match (self.proxy.protocol(), self.has_spoken) {
            (ProxyProtocol::Socks5, false) => "it timed out with no answer to the greeting",
            (ProxyProtocol::Http, true) => "it timed out in the middle of its reply",
            _ => return time_out,
        };
        failed(self.proxy, cause)
    }

    pub(super) fn into_socket(self) -> S {
        self.socket
    }
}

impl<S: TcpSocket> AsyncRead for Tunnel<'_, S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let read = ready!(self.socket.poll_read(cx, buffer));
        self.has_spoken = true;
        Poll::Ready(read)
    }
}

impl<S: TcpSocket> AsyncWrite for Tunnel<'_, S> {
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
