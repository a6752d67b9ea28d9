//! HTTP's CONNECT (RFC 9110, 9.3.6).

use data_encoding::BASE64;
use futures::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use platform_core::ConnectErrorKind as Kind;

use super::Failure;

/// The most that a proxy may say before the tunnel, interim replies included.
const MAX_REPLY: usize = 16 * 1024;
const MAX_HEADERS: usize = 128;

pub(super) async fn open(
    mut socket: impl AsyncRead + AsyncWrite + Unpin,
    authority: &str,
    credentials: Option<(&str, &str)>,
) -> Result<(), Failure> {
    let mut request = format!("CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n");
    if let Some((user, password)) = credentials {
        let pair = BASE64.encode(format!("{user}:{password}").as_bytes());
        request += &format!("Proxy-Authorization: Basic {pair}\r\n");
    }
    socket.write_all((request + "\r\n").as_bytes()).await?;

    // Only the status is shown: the rest is a stranger's text, and may repeat the credentials.
    let status = read_status(socket).await?;
    let answer = format!("it answered HTTP {status}");
    Err(match status {
        200..300 => return Ok(()),
        // Tinyproxy answers wrong credentials with 401.
        401 | 407 if credentials.is_some() => {
            Failure::Proxy(format!("it refused the credentials (HTTP {status})"))
        }
        407 => Failure::Proxy(format!("it wants credentials (HTTP {status})")),
        403 => Failure::Proxy(format!("its rules forbid this connection (HTTP {status})")),
        502 | 503 => Failure::Peer(Kind::Unreachable, answer),
        504 => Failure::Peer(Kind::TimedOut, answer),
        _ => Failure::Proxy(answer),
    })
}

/// Reads to the end of the final reply's headers, a byte at a time so as to stop there.
async fn read_status(mut socket: impl AsyncRead + Unpin) -> Result<u16, Failure> {
    let mut head = Vec::new();
    for _ in 0..MAX_REPLY {
        let mut byte = [0];
        socket.read_exact(&mut byte).await?;
        head.extend(byte);
        // What is not HTTP shows in its first bytes, and may have no line's end.
        if byte != *b"\n" && head.len() > "HTTP/1.1 200".len() {
            continue;
        }
        match parse(&head)? {
            Some(100 | 102..200) => head.clear(),
            Some(status) => return Ok(status),
            None => {}
        }
    }
    Err(Failure::Proxy(format!(
        "its reply is longer than {MAX_REPLY} bytes"
    )))
}

/// The status, once `head` is whole.
fn parse(head: &[u8]) -> Result<Option<u16>, Failure> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut reply = httparse::Response::new(&mut headers);
    match reply.parse(head) {
        Ok(parsed) => Ok(reply.code.filter(|_| parsed.is_complete())),
        Err(error) => Err(Failure::Proxy(format!("its answer is not HTTP ({error})"))),
    }
}
