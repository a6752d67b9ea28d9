//! The proxy's side of HTTP's CONNECT (RFC 9110, 9.3.6).

use platform_core::{Address, ConnectErrorKind as Kind};

use crate::transport::{handshake::Head, socket::Socket};

/// Reads up to the peer that is asked for.
pub(super) async fn read_request(socket: &mut Socket) -> Option<Address> {
    let request = Head::read(socket, "CONNECT ").await.ok()?;
    format!("tcp://{}", request.second_word()).parse().ok()
}

pub(super) fn answer(socket: &Socket, failure: Option<Kind>) {
    let status = match failure {
        None => "200 OK",
        Some(Kind::TimedOut) => "504 Gateway Timeout",
        Some(_) => "502 Bad Gateway",
    };
    Head::new(&format!("HTTP/1.1 {status}")).send(socket);
}
