//! Both sides of HTTP's CONNECT (RFC 9110, 9.3.6).

use data_encoding::BASE64;
use platform_core::{Address, ConnectErrorKind as Kind};

use super::{Refusal, proxys_fault};
use crate::transport::{handshake::Head, socket::Socket};

pub(super) async fn connect(
    socket: &mut Socket,
    peer: &str,
    credentials: Option<(&str, &str)>,
) -> Result<(), Refusal> {
    let mut request = Head::new(&format!("CONNECT {peer} HTTP/1.1"));
    request.add("Host", peer);
    request.add("User-Agent", env!("CARGO_PKG_NAME"));
    if let Some((user, password)) = credentials {
        let pair = BASE64.encode(format!("{user}:{password}").as_bytes());
        request.add("Proxy-Authorization", format_args!("Basic {pair}"));
    }
    request.send(socket);

    let reply = Head::read(socket, "HTTP/1.").await.map_err(proxys_fault)?;
    let status: u16 =
        (reply.second_word().parse()).map_err(|_| proxys_fault("its answer has no status"))?;
    let kind = match status {
        200..300 => return Ok(()),
        502 | 503 => Kind::Unreachable,
        504 => Kind::TimedOut,
        _ => Kind::Proxy,
    };
    Err((kind, format!("it answered HTTP {status}")))
}

/// The proxy's side, up to the peer that is asked for.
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
