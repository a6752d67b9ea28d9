//! How much the system has yet to deliver.

use crate::TcpSocket;

/// The bytes in the socket's send queue, sent or not, that the peer has not acknowledged. Linux counts a
/// FIN as one. `None` where the system does not tell.
pub(crate) fn unacknowledged(socket: &impl TcpSocket) -> Option<usize> {
    ask(&socket.os_socket().0)
}

cfg_select! {
    any(target_os = "linux", target_os = "android") => {
        #[allow(unsafe_code, reason = "socket2 has no SIOCOUTQ")]
        fn ask(socket: &socket2::Socket) -> Option<usize> {
            use std::os::fd::AsRawFd;

            let mut bytes: libc::c_int = 0;
            // SAFETY: this request, which is SIOCOUTQ on a socket, writes one int.
            let result = unsafe { libc::ioctl(socket.as_raw_fd(), libc::TIOCOUTQ, &raw mut bytes) };
            usize::try_from(bytes).ok().filter(|_| result == 0)
        }
    }
    target_vendor = "apple" => {
        #[allow(unsafe_code, reason = "socket2 has no SO_NWRITE")]
        fn ask(socket: &socket2::Socket) -> Option<usize> {
            use std::os::fd::AsRawFd;

            let mut bytes: libc::c_int = 0;
            let mut length = size_of::<libc::c_int>() as libc::socklen_t;
            let (socket, into) = (socket.as_raw_fd(), (&raw mut bytes).cast());
            // SAFETY: the system writes at most `length` bytes.
            let result = unsafe {
                libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_NWRITE, into, &mut length)
            };
            usize::try_from(bytes).ok().filter(|_| result == 0)
        }
    }
    _ => {
        fn ask(_: &socket2::Socket) -> Option<usize> {
            None
        }
    }
}
