//! The UDP sockets of one connection.

mod race;

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    task::{Context, Poll, ready},
};

use platform_core::{ConnectError, ConnectErrorKind, Reset, ResetKind};
use socket2::Socket;

pub(crate) use self::race::Race;
use crate::{Runtime, UdpSocket};

/// A whole window can come at once, and Linux's default buffer holds only about 100 KB of small
/// datagrams. The system may grant less.
const SYSTEM_BUFFER: usize = 2 * 1024 * 1024;
/// An ICMP message fails one read. A socket that fails this many in a row is dead, as it is on iOS
/// after the app was suspended.
const FAILED_READS: u8 = 64;
/// A dial is given up when this many sends in a row fail for a reason that should have passed.
const FAILED_SENDS: u8 = 8;

/// The way to one address of the peer.
pub(crate) struct Path {
    pub(crate) socket: Box<dyn UdpSocket>,
    pub(crate) remote: SocketAddr,
    /// The last error that the system reported, unless the path has worked since.
    error: Option<io::Error>,
    /// In a row.
    failed_reads: u8,
    /// In a row.
    failed_sends: u8,
}

impl Path {
    /// A socket that is told to `connect` takes datagrams from the peer alone, and hears of a closed
    /// port.
    pub(crate) fn open(
        runtime: &impl Runtime,
        remote: SocketAddr,
        connect: bool,
    ) -> Result<Self, ConnectError> {
        let socket = Self::bind(remote, connect).and_then(|socket| runtime.adopt_udp(socket));
        let socket =
            socket.map_err(|error| unreachable("cannot open a UDP socket to the peer", error))?;
        Ok(Self {
            remote,
            socket: Box::new(socket),
            error: None,
            failed_reads: 0,
            failed_sends: 0,
        })
    }

    fn bind(remote: SocketAddr, connect: bool) -> io::Result<std::net::UdpSocket> {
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
        Ok(socket)
    }

    /// Notes how a send went. A datagram that the system does not take is lost, as it could be anywhere.
    ///
    /// Only an error about the peer or the route tells against the path at once. Others pass: `ENOBUFS`
    /// does, and so does the `EIO` of a driver with no segmentation offload, which quinn-udp then stops
    /// asking for.
    pub(crate) fn sent<T>(&mut self, outcome: io::Result<T>) {
        match outcome {
            Ok(_) => self.failed_sends = 0,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(error) => {
                self.failed_sends = self.failed_sends.saturating_add(1);
                if says_unreachable(&error) || self.failed_sends >= FAILED_SENDS {
                    self.error = Some(error);
                }
            }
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

fn says_unreachable(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::ConnectionRefused
            | io::ErrorKind::ConnectionReset
            | io::ErrorKind::HostUnreachable
            | io::ErrorKind::NetworkUnreachable
            | io::ErrorKind::NetworkDown
            | io::ErrorKind::AddrNotAvailable
            | io::ErrorKind::PermissionDenied
    )
}

pub(crate) fn unreachable(what: &str, error: impl std::fmt::Display) -> ConnectError {
    ConnectError::new(ConnectErrorKind::Unreachable, format!("{what}: {error}"))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::OsSocket;

    struct Idle(std::net::UdpSocket);

    impl UdpSocket for Idle {
        fn poll_receive_with(
            &self,
            _: &mut Context<'_>,
            _: &mut dyn FnMut() -> io::Result<usize>,
        ) -> Poll<io::Result<usize>> {
            Poll::Pending
        }

        fn os_socket(&self) -> OsSocket<'_> {
            OsSocket::new(&self.0)
        }
    }

    /// How a dial fails whose sends gave these error numbers, of which 0 is a success.
    fn failure_after(errors: &[i32]) -> Option<Reset> {
        let socket = std::net::UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let mut path = Path {
            remote: socket.local_addr().unwrap(),
            socket: Box::new(Idle(socket)),
            error: None,
            failed_reads: 0,
            failed_sends: 0,
        };
        for &number in errors {
            path.sent(if number == 0 {
                Ok(())
            } else {
                Err(io::Error::from_raw_os_error(number))
            });
        }
        path.failure(false)
    }

    #[test]
    fn a_send_error_that_passes_does_not_fail_the_dial() {
        for number in [libc::EIO, libc::EINVAL, libc::ENOBUFS, libc::EMSGSIZE] {
            assert_eq!(failure_after(&[number]), None);
            assert_eq!(failure_after(&[number, 0].repeat(100)), None);
        }
    }

    #[test]
    fn one_that_stays_or_is_about_the_peer_does_and_is_named() {
        let stays = [libc::EIO; FAILED_SENDS as usize];
        for errors in [&stays[..], &[libc::ECONNREFUSED], &[libc::ENETUNREACH]] {
            let cause = io::Error::from_raw_os_error(errors[0]).to_string();
            assert!(failure_after(errors).unwrap().message().contains(&cause));
        }
    }
}
