//! The wires over a TCP socket.

mod guarded;
mod maybe_tls;
mod tcp;
mod tls;
mod websocket;

use std::{io, time::Duration};

pub(crate) use guarded::Guarded;
pub(crate) use maybe_tls::MaybeTls;
use platform_core::{Reset, ResetKind};
pub(crate) use tcp::TcpWire;
pub(crate) use tls::TlsWire;
pub(crate) use websocket::{Mode, Watch, WebSocketWire, upgrade};

use crate::TcpSocket;

/// Makes closing the socket send an RST, and discard what the kernel holds.
fn reset_on_close(socket: &impl TcpSocket) {
    // This fails only on a socket that is dead already.
    let _ = socket.os_socket().0.set_linger(Some(Duration::ZERO));
}

fn socket_failure(error: &io::Error) -> Reset {
    use io::ErrorKind::{
        BrokenPipe, ConnectionAborted, ConnectionReset, HostUnreachable, NetworkDown,
        NetworkUnreachable, NotConnected, TimedOut,
    };
    let kind = match error.kind() {
        ConnectionReset | BrokenPipe | NotConnected => ResetKind::Peer,
        ConnectionAborted | HostUnreachable | NetworkDown | NetworkUnreachable | TimedOut => {
            ResetKind::ConnectionLost
        }
        _ => ResetKind::Io,
    };
    Reset::new(kind, error.to_string())
}
