//! The UDP sockets of one connection.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    task::{Context, Poll, ready},
};

use platform_core::{ConnectError, ConnectErrorKind, Reset, ResetKind};
use socket2::Socket;

use crate::{Runtime, UdpSocket};

/// A whole window can come at once, and Linux's default buffer holds only about 100 KB of small
/// datagrams. The system may grant less.
const SYSTEM_BUFFER: usize = 2 * 1024 * 1024;
/// An ICMP message fails one read. A socket that fails this many in a row is dead, as it is on iOS
/// after the app was suspended.
const FAILED_READS: u8 = 64;

/// The way to one address of the peer.
pub(crate) struct Path {
    pub(crate) socket: Box<dyn UdpSocket>,
    pub(crate) remote: SocketAddr,
    /// The last error that the system reported, unless the path has worked since.
    error: Option<io::Error>,
    /// In a row.
    failed_reads: u8,
}

impl Path {
    fn open(runtime: &impl Runtime, remote: SocketAddr, connect: bool) -> io::Result<Self> {
        let any = match remote {
            SocketAddr::V4(_) => IpAddr::from(Ipv4Addr::UNSPECIFIED),
            SocketAddr::V6(_) => IpAddr::from(Ipv6Addr::UNSPECIFIED),
        };
        let socket = std::net::UdpSocket::bind((any, 0))?;
        if connect {
            socket.connect(remote)?;
        }
        socket.set_nonblocking(true)?;
        let options = socket2::SockRef::from(&socket);
        let _ = options.set_recv_buffer_size(SYSTEM_BUFFER);
        let _ = options.set_send_buffer_size(SYSTEM_BUFFER);
        Ok(Self {
            remote,
            socket: Box::new(runtime.adopt_udp(socket)?),
            error: None,
            failed_reads: 0,
        })
    }

    /// One path for each family of the peer's addresses, and at least one.
    ///
    /// A socket that is told to `connect` takes datagrams from the peer alone, and hears of a closed
    /// port.
    pub(crate) fn open_all(
        runtime: &impl Runtime,
        addresses: &[SocketAddr],
        connect: bool,
    ) -> Result<Vec<Self>, ConnectError> {
        let mut paths: Vec<Self> = Vec::new();
        let mut failure = io::Error::other("it has no address");
        for address in addresses {
            let address = SocketAddr::new(address.ip().to_canonical(), address.port());
            if (paths.iter()).all(|path| path.remote.is_ipv4() != address.is_ipv4()) {
                match Self::open(runtime, address, connect) {
                    Ok(path) => paths.push(path),
                    Err(error) => failure = error,
                }
            }
        }
        if paths.is_empty() {
            return Err(unreachable("cannot open a UDP socket to the peer", failure));
        }
        Ok(paths)
    }

    /// Notes how a send went. A datagram that finds no room is lost, as it could be anywhere.
    pub(crate) fn sent<T>(&mut self, outcome: io::Result<T>) {
        let failure = outcome.err();
        if let Some(error) = failure.filter(|error| error.kind() != io::ErrorKind::WouldBlock) {
            self.error = Some(error);
        }
    }

    /// Makes the system call `read` once the socket is readable, unless it is dead. `None` stands for
    /// an error, which is kept for [`failure`](Self::failure).
    pub(crate) fn poll_read(
        &mut self,
        cx: &mut Context<'_>,
        mut read: impl FnMut(&Socket) -> io::Result<usize>,
    ) -> Poll<Option<usize>> {
        if self.failed_reads == FAILED_READS {
            return Poll::Pending;
        }
        let failed_before = std::mem::take(&mut self.failed_reads);
        let receive = &mut || read(&self.socket.os_socket().0);
        Poll::Ready(match ready!(self.socket.poll_receive_with(cx, receive)) {
            Ok(length) => {
                self.error = None;
                Some(length)
            }
            Err(error) => {
                self.error = Some(error);
                self.failed_reads = failed_before + 1;
                None
            }
        })
    }

    /// Why the path is of no more use. Anyone can forge an ICMP message, so once the peer has been
    /// reached only a dead socket counts.
    pub(crate) fn failure(&self, is_connected: bool) -> Option<Reset> {
        let error = self.error.as_ref()?;
        if !is_connected {
            let cause = format!("cannot reach the peer: {error}");
            return Some(Reset::new(ResetKind::Io, cause));
        }
        (self.failed_reads == FAILED_READS).then(|| {
            let cause = format!("the UDP socket is dead: {error}");
            Reset::new(ResetKind::ConnectionLost, cause)
        })
    }
}

pub(crate) fn unreachable(what: &str, error: impl std::fmt::Display) -> ConnectError {
    ConnectError::new(ConnectErrorKind::Unreachable, format!("{what}: {error}"))
}
