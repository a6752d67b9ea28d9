//! The UDP sockets of one connection.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    task::{Context, Poll},
};

use crate::{Runtime, UdpSocket};

/// A whole SCTP window can come at once, and Linux's default buffer holds only about 100 KB of
/// small datagrams. The system may grant less.
const SYSTEM_BUFFER: usize = 1024 * 1024;

struct Path {
    socket: Box<dyn UdpSocket>,
    local: SocketAddr,
    remote: SocketAddr,
    /// The last error that the system reported, unless the path has worked since.
    error: Option<io::Error>,
}

impl Path {
    /// The socket is connected, so it takes datagrams from the peer alone. And whatever ICE is
    /// told, nothing goes to an address that the policy has not seen.
    fn open(runtime: &impl Runtime, remote: SocketAddr) -> io::Result<Self> {
        let any = match remote {
            SocketAddr::V4(_) => IpAddr::from(Ipv4Addr::UNSPECIFIED),
            SocketAddr::V6(_) => IpAddr::from(Ipv6Addr::UNSPECIFIED),
        };
        let socket = std::net::UdpSocket::bind((any, 0))?;
        socket.connect(remote)?;
        socket.set_nonblocking(true)?;
        let options = socket2::SockRef::from(&socket);
        let _ = options.set_recv_buffer_size(SYSTEM_BUFFER);
        let _ = options.set_send_buffer_size(SYSTEM_BUFFER);
        Ok(Self {
            local: socket.local_addr()?,
            remote,
            socket: Box::new(runtime.adopt_udp(socket)?),
            error: None,
        })
    }
}

/// One path for each family of the peer's addresses. ICE chooses between them.
pub(super) struct Paths(Vec<Path>);

/// A datagram's length, and the path that it came by.
pub(super) struct Arrival {
    pub(super) length: usize,
    pub(super) local: SocketAddr,
    pub(super) remote: SocketAddr,
}

impl Paths {
    pub(super) fn open(runtime: &impl Runtime, addresses: &[SocketAddr]) -> io::Result<Self> {
        let mut paths: Vec<Path> = Vec::new();
        let mut failure = io::Error::other("it has no address");
        for address in addresses {
            let address = SocketAddr::new(address.ip().to_canonical(), address.port());
            if paths
                .iter()
                .all(|path| path.remote.is_ipv4() != address.is_ipv4())
            {
                match Path::open(runtime, address) {
                    Ok(path) => paths.push(path),
                    Err(error) => failure = error,
                }
            }
        }
        if paths.is_empty() {
            Err(failure)
        } else {
            Ok(Self(paths))
        }
    }

    /// Each path's local and remote address.
    pub(super) fn ends(&self) -> impl Iterator<Item = (SocketAddr, SocketAddr)> {
        self.0.iter().map(|path| (path.local, path.remote))
    }

    /// An error, if every path has one.
    pub(super) fn failure(&self) -> Option<&io::Error> {
        let errors = self.0.iter().map(|path| path.error.as_ref());
        errors.reduce(Option::and).flatten()
    }

    /// Sends at once. A datagram that finds no room is lost, as it could be anywhere on its way.
    pub(super) fn send(&mut self, remote: SocketAddr, datagram: &[u8]) {
        if let Some(path) = self.0.iter_mut().find(|path| path.remote == remote)
            && let Err(error) = path.socket.os_socket().0.send(datagram)
            && error.kind() != io::ErrorKind::WouldBlock
        {
            path.error = Some(error);
        }
    }

    /// The next datagram, or `None` for an error, which a later call does not repeat.
    pub(super) fn poll_receive(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<Option<Arrival>> {
        for path in &mut self.0 {
            match path.socket.poll_receive(cx, buffer) {
                Poll::Pending => {}
                Poll::Ready(Ok(length)) => {
                    path.error = None;
                    let (local, remote) = (path.local, path.remote);
                    return Poll::Ready(Some(Arrival {
                        length,
                        local,
                        remote,
                    }));
                }
                Poll::Ready(Err(error)) => {
                    path.error = Some(error);
                    return Poll::Ready(None);
                }
            }
        }
        Poll::Pending
    }
}
