//! A request through the host's `fetch`. [`Fetch::Host`](platform_core::Fetch::Host) describes the
//! stream that carries it, and backend-wasm's `fetch/exchange.ts` is the other end.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use futures::{
    AsyncBufRead, AsyncReadExt, AsyncWriteExt,
    future::{Either, select},
};
use http::{HeaderName, HeaderValue, Method, Response, StatusCode, header};
use http_body::Frame;
use platform_core::{BoxedStream, DialOptions, Policy, Reset, ResetKind, Stream, StreamIo};

use crate::{
    Error, ErrorKind, body::Source, browser, client::Settings, redirect, request::Outgoing,
};

/// Above what any browser takes.
const MAX_HEAD: usize = 1 << 20;

/// The status of a redirect that a browser has neither followed nor shown.
const OPAQUE_REDIRECT: &[u8] = b"0";

/// Node, Deno and Bun show each redirect, which is then followed here. A browser shows none.
pub(crate) async fn send(
    settings: &Settings,
    options: &DialOptions,
    policy: &Policy,
    request: &mut Outgoing,
) -> Result<Response<Source>, Error> {
    let mut redirects = 0;
    loop {
        let response = send_once(settings, options, policy, request).await?;
        if !redirect::is_redirect(&response) {
            return Ok(response);
        }
        // `prepare` has read the body whole.
        let is_repeatable = true;
        redirect::follow(request, &response, is_repeatable, &mut redirects)?;
    }
}

async fn send_once(
    settings: &Settings,
    options: &DialOptions,
    policy: &Policy,
    request: &mut Outgoing,
) -> Result<Response<Source>, Error> {
    policy.check(&request.url.address)?;
    browser::prepare(settings, request).await?;
    let redirect_refusal = browser::redirect_refusal(policy, request);
    let head = encode_head(request, redirect_refusal.is_none());
    let body = request.payload.start.clone();

    let host = &settings.host;
    let dial = host.connect_fetch(&request.url.address, options.clone());
    let mut exchange = Exchange(StreamIo::new(dial.await?));
    let timer = host.sleep_until(host.now() + settings.patience(body.len() as u64));
    let head = match select(Box::pin(exchange.ask(&head, &body)), timer).await {
        Either::Left((head, _)) => head.map_err(no_reply)?,
        Either::Right(_) => return Err(settings.stalled()),
    };

    let mut lines = head.split(|&byte| byte == b'\n');
    let (status, scheme) = lines.next().zip(lines.next()).ok_or_else(malformed)?;
    if status == OPAQUE_REDIRECT {
        let why = "`fetch` hides where it leads, and only on an https page keeps it from http";
        return Err(redirect_refusal.unwrap_or_else(|| redirect::refusal(why)));
    }
    if request.url.is_secure() && scheme != b"https" {
        return Err(redirect::downgrade());
    }
    let mut response = Response::new(Source::new(exchange));
    *response.status_mut() = StatusCode::from_bytes(status).map_err(|_| malformed())?;
    let headers = response.headers_mut();
    while let Some((name, value)) = lines.next().zip(lines.next()) {
        let name = HeaderName::from_bytes(name).map_err(|_| malformed())?;
        let value = HeaderValue::from_bytes(value).map_err(|_| malformed())?;
        headers.try_append(name, value).map_err(|_| malformed())?;
    }
    // `fetch` undoes compression, and CORS may hide that it did, so the length cannot be trusted.
    if request.method != Method::HEAD {
        headers.remove(header::CONTENT_ENCODING);
        headers.remove(header::CONTENT_LENGTH);
    }
    Ok(response)
}

fn encode_head(request: &Outgoing, may_follow: bool) -> Vec<u8> {
    let redirect = if may_follow { "follow" } else { "manual" };
    let mut head = format!("{}\n{}\n{redirect}", request.method, request.url.uri).into_bytes();
    for (name, value) in &request.headers {
        for line in [name.as_ref(), value.as_bytes()] {
            head.push(b'\n');
            head.extend_from_slice(line);
        }
    }
    head
}

fn malformed() -> Error {
    Error::new(ErrorKind::Protocol, "`fetch` gave a malformed reply")
}

fn reset_of(error: &io::Error, kind: ResetKind) -> Option<&str> {
    let reset = error.get_ref()?.downcast_ref::<Reset>()?;
    (reset.kind() == kind).then(|| reset.message())
}

fn no_reply(error: io::Error) -> Error {
    match reset_of(&error, ResetKind::Io) {
        Some(detail) => browser::hidden_failure(detail),
        None => explain(ErrorKind::NoReply, "no reply came", error),
    }
}

fn explain(kind: ErrorKind, what: &str, error: io::Error) -> Error {
    match reset_of(&error, ResetKind::Protocol) {
        Some(fault) => Error::new(ErrorKind::Protocol, fault),
        None => Error::new(kind, format!("{what}: {error}")).with_source(error),
    }
}

/// Dropping it aborts the `fetch`.
struct Exchange(StreamIo<BoxedStream>);

impl Exchange {
    /// Gives the head of the reply.
    async fn ask(&mut self, head: &[u8], body: &[u8]) -> io::Result<Vec<u8>> {
        for part in [&(head.len() as u32).to_le_bytes(), head, body] {
            self.0.write_all(part).await?;
        }
        self.0.get_mut().close_send();
        let mut length = [0; 4];
        self.0.read_exact(&mut length).await?;
        let length = u32::from_le_bytes(length) as usize;
        if length > MAX_HEAD {
            return Err(io::Error::other("its headers are too long"));
        }
        let mut head = vec![0; length];
        self.0.read_exact(&mut head).await?;
        Ok(head)
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.0.get_mut().reset();
    }
}

impl http_body::Body for Exchange {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        let unread = ready!(Pin::new(&mut self.0).poll_fill_buf(cx))
            .map_err(|error| explain(ErrorKind::CutOff, "the body was cut off", error))?;
        if unread.is_empty() {
            return Poll::Ready(None);
        }
        let data = Bytes::copy_from_slice(unread);
        Pin::new(&mut self.0).consume(data.len());
        Poll::Ready(Some(Ok(Frame::data(data))))
    }
}
