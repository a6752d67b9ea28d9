//! The opening handshake.
//!
//! async-tungstenite writes the request and checks the accept key, but not on the socket itself. It
//! logs the request, so the path and the caller's headers are put in beneath it. And it refuses
//! valid replies and accepts invalid ones, so it is shown only what [`reply`] has passed.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use async_tungstenite::{client_async_with_config, tungstenite::protocol::WebSocketConfig};
use futures::{AsyncRead, AsyncWrite};
use platform_core::{Address, ConnectError, ConnectErrorKind, DialOptions};

use super::reply::{self, Reply, failed};
use crate::{dial::USER_AGENT, tls::explain};

const MAX_REPLY: usize = 64 * 1024;
/// What is not HTTP shows it within so many bytes.
const STATUS_LINE: usize = 16;

pub(crate) struct Upgraded {
    pub(crate) subprotocol: Option<String>,
    /// What arrived behind the reply.
    pub(crate) rest: Vec<u8>,
}

pub(crate) async fn upgrade(
    socket: impl AsyncRead + AsyncWrite + Unpin,
    address: &Address,
    options: &DialOptions,
) -> Result<Upgraded, ConnectError> {
    let (Some(url), Some(path)) = (address.url(), address.path()) else {
        return Err(failed("the address is not a WebSocket's"));
    };
    let origin = &url[..url.len() - path.len()];
    let offered: Vec<_> = options.subprotocols().map(String::from).collect();
    let mut exchange = Exchange {
        socket,
        path,
        headers: headers(options, &offered),
        offered,
        outgoing: Vec::new(),
        incoming: Vec::new(),
        received: 0,
        plain: io::Cursor::default(),
        outcome: None,
    };
    let config = WebSocketConfig::default().read_buffer_size(0);
    let checked = client_async_with_config(format!("{origin}/"), &mut exchange, Some(config));
    let checked = checked.await.map(drop);
    match (exchange.outcome, checked) {
        (Some(Err(error)), _) => Err(error),
        (_, Err(error)) => Err(failed(error.to_string())),
        (outcome, Ok(())) => Ok(Upgraded {
            subprotocol: outcome.and_then(Result::ok).flatten(),
            rest: exchange.incoming,
        }),
    }
}

/// The lines to add. [`DialOptions`] hold nothing that could break out of one.
fn headers(options: &DialOptions, offered: &[String]) -> String {
    let is_agent = |(name, _): (&str, _)| name.eq_ignore_ascii_case("user-agent");
    let agent = (!options.headers().any(is_agent)).then_some(("User-Agent", USER_AGENT));
    let list = offered.join(", ");
    let subprotocols = (!list.is_empty()).then_some(("Sec-WebSocket-Protocol", &*list));
    let all = options.headers().chain(agent).chain(subprotocols);
    all.map(|(name, value)| format!("{name}: {value}\r\n"))
        .collect()
}

/// What the library takes for the socket.
struct Exchange<'a, S> {
    socket: S,
    path: &'a str,
    headers: String,
    offered: Vec<String>,
    /// What the socket has yet to take of the request.
    outgoing: Vec<u8>,
    /// What has come and has not been judged.
    incoming: Vec<u8>,
    /// All that has come, interim replies included.
    received: usize,
    /// The reply for the library to read.
    plain: io::Cursor<Vec<u8>>,
    /// The subprotocol, or why the upgrade has failed.
    outcome: Option<Result<Option<String>, ConnectError>>,
}

impl<S: AsyncRead + Unpin> Exchange<'_, S> {
    /// Reads to the end of the reply's head, and gives the subprotocol.
    fn poll_reply(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<String>, ConnectError>> {
        loop {
            let mut buffer = [0; 4096];
            let read = ready!(Pin::new(&mut self.socket).poll_read(cx, &mut buffer));
            let arrived = &buffer[..read.or_else(end_of_input)?];
            self.received += arrived.len();
            if arrived.is_empty() {
                let cause = "the server closed the connection before its reply was complete";
                return Poll::Ready(Err(failed(cause)));
            }
            let before = self.incoming.len();
            self.incoming.extend_from_slice(arrived);

            // Parsing after every read would take quadratic time.
            let latest = &self.incoming[before.saturating_sub(2)..];
            let has = |blank: &[u8]| latest.windows(blank.len()).any(|bytes| bytes == blank);
            if before < STATUS_LINE || has(b"\n\r\n") || has(b"\n\n") {
                while let Some((reply, size)) = reply::judge(&self.incoming, &self.offered)? {
                    self.incoming.drain(..size);
                    if let Reply::Upgraded { plain, subprotocol } = reply {
                        self.plain = io::Cursor::new(plain);
                        return Poll::Ready(Ok(subprotocol));
                    }
                }
            }
            if self.received > MAX_REPLY {
                return Poll::Ready(Err(failed("the reply is too long")));
            }
        }
    }
}

/// TLS reports a hang-up as an error.
fn end_of_input(error: io::Error) -> Result<usize, ConnectError> {
    match explain(&error) {
        None if error.kind() == io::ErrorKind::UnexpectedEof => Ok(0),
        // In TLS 1.3, the server accepts or refuses the client only after the client's Finished.
        Some(cause) => Err(ConnectError::new(ConnectErrorKind::Tls, cause)),
        None => Err(failed(format!(
            "the connection failed before the reply: {error}"
        ))),
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Exchange<'_, S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if self.outcome.is_none() {
            self.outcome = Some(ready!(self.poll_reply(cx)));
        }
        // After a failure this is an end of file.
        Poll::Ready(io::Read::read(&mut self.plain, buffer))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Exchange<'_, S> {
    /// The library writes its whole request at once, and then flushes.
    fn poll_write(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
        request: &[u8],
    ) -> Poll<io::Result<usize>> {
        let middle = request.strip_prefix(b"GET /");
        let middle = middle.and_then(|rest| rest.strip_suffix(b"\r\n"));
        let middle =
            middle.ok_or_else(|| io::Error::other("the request came in several writes"))?;
        let (path, headers) = (self.path.as_bytes(), self.headers.as_bytes());
        self.outgoing = [b"GET ", path, middle, headers, b"\r\n"].concat();
        Poll::Ready(Ok(request.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        while !this.outgoing.is_empty() {
            match ready!(Pin::new(&mut this.socket).poll_write(cx, &this.outgoing))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => drop(this.outgoing.drain(..written)),
            }
        }
        Pin::new(&mut this.socket).poll_flush(cx)
    }

    fn poll_close(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}
