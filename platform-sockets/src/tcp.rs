//! Plain TCP, and what TLS and WebSocket need of the socket beneath them.

mod guarded;
pub(crate) mod keep_alive;
mod reading;
mod unacknowledged;
mod wire;

use std::{io, time::Duration};

pub(crate) use guarded::Guarded;
use platform_core::{Reset, ResetKind};
pub(crate) use reading::Reading;
pub(crate) use unacknowledged::unacknowledged;
pub(crate) use wire::TcpWire;

use crate::TcpSocket;

/// Makes closing the socket send an RST, and discard what the kernel holds.
pub(crate) fn reset_on_close(socket: &impl TcpSocket) {
    // This fails only on a socket that is dead already.
    let _ = socket.os_socket().0.set_linger(Some(Duration::ZERO));
}

pub(crate) fn socket_failure(error: &io::Error) -> Reset {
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
    let reset = Reset::new(kind, error.to_string());
    match error.raw_os_error() {
        Some(code) => reset.with_source(io::Error::from_raw_os_error(code)),
        None => reset,
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// The JavaScript host's tests read the same table.
    #[test]
    fn a_system_error_has_the_kind_that_the_contract_gives_it() {
        macro_rules! named {
            ($($code:ident)+) => { [$((concat!("`", stringify!($code), "`"), libc::$code)),+] };
        }
        let codes = named!(
            ECONNRESET EPIPE ENOTCONN ENOBUFS ECONNABORTED EHOSTUNREACH ENETDOWN ENETUNREACH ETIMEDOUT
        );
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/contract.md");
        let contract = std::fs::read_to_string(path).unwrap();
        let words = contract.split('`').filter(|word| word.starts_with('E'));
        let listed = words.filter(|word| word.bytes().all(|byte| byte.is_ascii_uppercase()));
        assert_eq!(listed.count(), codes.len());
        for (name, code) in codes {
            let kind = socket_failure(&io::Error::from_raw_os_error(code)).kind();
            let row = contract.lines().find(|row| row.contains(name)).unwrap();
            assert!(
                row.starts_with(&format!("| `{kind:?}` |")),
                "{name} is {kind:?}"
            );
        }
    }
}
