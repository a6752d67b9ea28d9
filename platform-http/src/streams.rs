//! HTTP on the platform's TCP and TLS streams, with hyper.

#[cfg(not(target_family = "wasm"))]
mod cors;
mod gzip;
mod http1;
#[cfg(not(target_family = "wasm"))]
mod http2;
mod pool;
mod upload;
mod wire;

use std::{error::Error as _, pin::pin};

use adapter_hyper::Io;
use futures::future::{Either, select};
use http::{HeaderValue, Method, Request, Response, header};
use platform_core::{BoxedPlatform, DialOptions, Need, Transport};

pub(crate) use self::{pool::Pool, upload::Progress};
use self::{
    pool::{Connection, Key},
    upload::Upload,
};
use crate::{Error, ErrorKind, body::Source, client::Settings, redirect, request::Outgoing};

const HAS_HTTP2: bool = cfg!(not(target_family = "wasm"));

/// What one request is sent with.
pub(crate) struct Session<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) options: &'a DialOptions,
    pub(crate) pool: &'a Pool,
    /// Whether the streams stand for those inside a simulated browser.
    pub(crate) is_browser: bool,
}

/// Why a connection gave no reply.
struct Failure {
    error: Error,
    /// The request's body, if none of the request was written.
    unsent: Option<Upload>,
}

impl Session<'_> {
    /// Sends a request, follows its redirects, and undoes its reply's compression.
    pub(crate) async fn send(&self, request: &mut Outgoing) -> Result<Response<Source>, Error> {
        let mut redirects = 0;
        loop {
            let is_repeatable = request.payload.rest.is_none();
            let response = self.send_once(request).await?;
            if !redirect::is_redirect(&response) {
                return gzip::decode(request, response);
            }
            redirect::follow(request, &response, is_repeatable, &mut redirects)?;
        }
    }

    /// One hop.
    async fn send_once(&self, request: &mut Outgoing) -> Result<Response<Source>, Error> {
        let key = Key::of(request);
        let may_repeat = request.method.is_idempotent() && request.payload.rest.is_none();
        let mut upload = Upload::take(&mut request.payload, &self.settings.host);
        let (connection, dial_turn) = self
            .pool
            .take_or_dial(&key, &self.settings.host, self.offers_http2(&key))
            .await;
        if let Some(connection) = connection {
            let failure = match self.exchange(connection, request, upload).await {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            // A server may close an idle connection just as a request sets out on it.
            upload = match failure.unsent {
                Some(unsent) => unsent,
                None if may_repeat && failure.error.kind() == ErrorKind::NoReply => {
                    Upload::take(&mut request.payload, &self.settings.host)
                }
                None => return Err(failure.error),
            };
        }
        let connection = self.connect(key).await?;
        drop(dial_turn);
        let response = self.exchange(connection, request, upload).await;
        response.map_err(|failure| failure.error)
    }

    fn offers_http2(&self, key: &Key) -> bool {
        let honoured = || self.settings.host.honours(Transport::Tls);
        if key.address.transport() == Transport::Tls {
            HAS_HTTP2 && !self.is_browser && honoured().contains(Need::Alpn)
        } else {
            HAS_HTTP2 && key.needs_http2
        }
    }

    async fn connect(&self, key: Key) -> Result<Connection, Error> {
        let (host, mut options) = (&self.settings.host, self.options.clone());
        let no_http2 = |who| Error::new(ErrorKind::Unsupported, format!("{who} has no HTTP/2"));
        let is_secure = key.address.transport() == Transport::Tls;
        if !self.offers_http2(&key) && key.needs_http2 {
            return Err(no_http2("this host"));
        }
        if self.offers_http2(&key) && is_secure {
            for protocol in ["h2", "http/1.1"] {
                options = options.with_alpn(protocol.as_bytes()).expect("it is short");
            }
        }
        let dial = if self.is_browser {
            host.connect_fetch(&key.address, options)
        } else {
            host.connect(&key.address, options)
        };
        let io = Io::<BoxedPlatform>::new(dial.await?);
        // Without TLS there is no way to agree on HTTP/2, so the caller's word is taken.
        #[cfg(not(target_family = "wasm"))]
        if io.is_http2() || (key.needs_http2 && !is_secure) {
            return http2::handshake(io, self.pool.slot(key, host)).await;
        }
        if key.needs_http2 {
            return Err(no_http2("the server"));
        }
        http1::handshake(io, self.pool.slot(key, host)).await
    }

    /// Gives up a server that neither takes more of the request nor begins its reply.
    async fn exchange(
        &self,
        connection: Connection,
        request: &mut Outgoing,
        upload: Upload,
    ) -> Result<Response<Source>, Failure> {
        let (progress, message) = (upload.progress(), message(request, upload));
        let reply = pin!(async {
            match connection {
                Connection::Http1(connection) => connection.send(message).await,
                #[cfg(not(target_family = "wasm"))]
                Connection::Http2(connection) => connection.send(message).await,
            }
        });
        match select(reply, pin!(self.stall(&progress))).await {
            Either::Left((reply, _)) => match reply {
                Ok(mut response) => {
                    progress.set_replying(true);
                    response.extensions_mut().insert(progress.clone());
                    Ok(response)
                }
                Err(mut failure) => {
                    failure.error = progress.failure().unwrap_or(failure.error);
                    Err(failure)
                }
            },
            Either::Right(_) => {
                // They may be as dead as this one.
                self.pool.forget(&Key::of(request));
                let error = self.settings.stalled();
                let unsent = None;
                Err(Failure { error, unsent })
            }
        }
    }

    async fn stall(&self, progress: &Progress) {
        let host = &self.settings.host;
        let began = host.now();
        loop {
            let deadline = progress.deadline(self.settings, began);
            if host.now() >= deadline {
                return;
            }
            host.sleep_until(deadline).await;
        }
    }
}

/// The request as hyper takes it, with the headers that a browser would add too.
fn message(request: &Outgoing, upload: Upload) -> Request<Upload> {
    let mut message = Request::new(upload);
    *message.method_mut() = request.method.clone();
    *message.uri_mut() = request.url.uri.clone();
    let headers = message.headers_mut();
    *headers = request.headers.clone();
    let mut add = |name, value| {
        (headers.entry(name)).or_insert(HeaderValue::from_static(value));
    };
    add(header::ACCEPT, "*/*");
    add(header::USER_AGENT, "platform-http");
    // A part of a gzip stream could not be decoded.
    let is_partial = request.headers.contains_key(header::RANGE);
    add(
        header::ACCEPT_ENCODING,
        if is_partial { "identity" } else { "gzip" },
    );
    // hyper leaves it out, and some servers then answer 411.
    let expects_body = matches!(request.method, Method::POST | Method::PUT | Method::PATCH);
    if expects_body && request.payload.length == Some(0) {
        add(header::CONTENT_LENGTH, "0");
    }
    message
}

impl From<hyper::client::conn::TrySendError<Request<Upload>>> for Failure {
    fn from(mut error: hyper::client::conn::TrySendError<Request<Upload>>) -> Self {
        let unsent = error.take_message().map(Request::into_body);
        let error = no_reply(error.into_error());
        Self { error, unsent }
    }
}

fn no_reply(error: hyper::Error) -> Error {
    if error.is_parse() {
        return explain(ErrorKind::Protocol, "the reply is not HTTP", error);
    }
    explain(ErrorKind::NoReply, "no reply came", error)
}

fn cut_off(error: hyper::Error) -> Error {
    explain(ErrorKind::CutOff, "the body was cut off", error)
}

/// hyper's own words are general, and the cause is the last of its sources.
fn explain(kind: ErrorKind, what: &str, error: hyper::Error) -> Error {
    let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
    let cause = format!("{what}: {}", root.unwrap_or(&error));
    Error::new(kind, cause).with_source(error)
}
