//! An HTTP/1.1 connection. Like a stream it is flat: whoever waits on the reply drives it.

use std::{
    future::poll_fn,
    pin::{Pin, pin},
    sync::Arc,
    task::{Context, Poll, Waker, ready},
};

use adapter_hyper::Io;
use bytes::Bytes;
use http::{HeaderValue, Request, Response, Uri, header};
use http_body::{Body, Frame, SizeHint};
use hyper::{body::Incoming, client::conn::http1};
use platform_core::BoxedPlatform;

use super::{
    Failure, cut_off, no_reply,
    pool::{Connection, Slot},
    upload::{Progress, Upload},
    wire::{Watched, Wire},
};
use crate::{Error, body::Source};

/// Also the most that the head of a reply may take. It is Chromium's limit.
const MAX_BUFFER: usize = 256 << 10;
const UPLOAD_PIECE: usize = 256 << 10;

pub(super) async fn handshake(io: Io<BoxedPlatform>, slot: Slot) -> Result<Connection, Error> {
    let (io, wire) = Watched::new(io);
    let handshake = http1::Builder::new()
        .max_buf_size(MAX_BUFFER)
        // RFC 9112, 5.2, asks this of a user agent.
        .allow_obsolete_multiline_headers_in_responses(true)
        .handshake(io);
    let (sender, driver) = handshake.await.map_err(no_reply)?;
    Ok(Connection::Http1(Box::new(Http1 {
        sender,
        driver: Some(driver),
        wire,
        is_busy: false,
        had_upload: false,
        slot,
    })))
}

/// Dropping it in the middle of an exchange resets the stream, so that the server stops at once.
pub(super) struct Http1 {
    sender: http1::SendRequest<Upload>,
    /// Absent once the connection has ended.
    driver: Option<http1::Connection<Watched, Upload>>,
    wire: Arc<Wire>,
    is_busy: bool,
    had_upload: bool,
    slot: Slot,
}

impl Http1 {
    fn drive(&mut self, cx: &mut Context<'_>) {
        // hyper gives an error to the request or the body that it concerns.
        if let Some(driver) = &mut self.driver
            && driver.poll_without_shutdown(cx).is_ready()
        {
            self.driver = None;
        }
    }

    /// Whether it can take a request, as far as the stream shows now.
    pub(super) fn is_usable(&mut self) -> bool {
        self.drive(&mut Context::from_waker(Waker::noop()));
        // A reply proves that a head has left, though a JavaScript host may tell of that only later.
        let has_sent_all = !self.had_upload || self.wire.is_flushed();
        self.driver.is_some() && self.sender.is_ready() && has_sent_all
    }

    pub(super) async fn send(
        mut self: Box<Self>,
        mut request: Request<Upload>,
    ) -> Result<Response<Source>, Failure> {
        use_origin_form(&mut request);
        // Unless it is told, hyper leaves such a body out of a GET or a HEAD.
        if request.body().size_hint().exact().is_none() {
            let chunked = HeaderValue::from_static("chunked");
            (request.headers_mut()).insert(header::TRANSFER_ENCODING, chunked);
        }
        request.body_mut().attach(&self.wire, UPLOAD_PIECE);
        let upload = (!request.body().is_end_stream()).then(|| request.body().progress());
        self.is_busy = true;
        self.had_upload = upload.is_some();
        let mut reply = pin!(self.sender.try_send_request(request));
        let reply = poll_fn(|cx| {
            self.drive(cx);
            reply.as_mut().poll(cx)
        });
        let reply = reply.await?;
        let upload = upload.filter(|_| reply.status().is_success());
        Ok(reply.map(|incoming| {
            let connection = Some(self);
            let mut body = Download {
                incoming,
                connection,
                upload,
            };
            body.check_upload();
            if body.is_end_stream() {
                body.release();
            }
            Source::new(body)
        }))
    }
}

impl Drop for Http1 {
    fn drop(&mut self) {
        if let Some(driver) = self.driver.take()
            && self.is_busy
        {
            driver.into_parts().io.reset();
        }
    }
}

/// RFC 9112, 3.2.1: the authority moves from the target to `Host`.
fn use_origin_form(request: &mut Request<Upload>) {
    let uri = std::mem::take(request.uri_mut()).into_parts();
    if let Some(Ok(host)) = uri
        .authority
        .map(|name| HeaderValue::from_str(name.as_str()))
    {
        request.headers_mut().insert(header::HOST, host);
    }
    *request.uri_mut() = uri.path_and_query.map(Uri::from).unwrap_or_default();
}

struct Download {
    incoming: Incoming,
    /// Absent once all of the body has come.
    connection: Option<Box<Http1>>,
    /// Present while a server that has answered 2xx is owed a part of the request.
    upload: Option<Progress>,
}

impl Download {
    fn check_upload(&mut self) {
        let is_flushed = (self.connection.as_ref()).is_some_and(|http| http.wire.is_flushed());
        (self.upload).take_if(|upload| is_flushed && upload.is_taken());
    }

    fn release(&mut self) {
        if let Some(mut connection) = self.connection.take()
            && connection.is_usable()
        {
            connection.is_busy = false;
            connection.slot.clone().put(Connection::Http1(connection));
        }
    }
}

impl Body for Download {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        if let Some(connection) = &mut self.connection {
            connection.drive(cx);
        }
        self.check_upload();
        let frame = ready!(Pin::new(&mut self.incoming).poll_frame(cx));
        let frame = frame.transpose().map_err(|error| {
            let failure = self.upload.as_ref().and_then(Progress::failure);
            failure.unwrap_or_else(|| cut_off(error))
        })?;
        if let (None, Some(upload)) = (&frame, &self.upload) {
            upload.set_replying(false);
            if (self.connection.as_ref()).is_some_and(|http| http.driver.is_some()) {
                return Poll::Pending;
            }
            return Poll::Ready(Some(Err(upload.unfinished())));
        }
        if frame.is_none() || self.is_end_stream() {
            self.release();
        }
        Poll::Ready(frame.map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        self.incoming.is_end_stream() && self.upload.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        self.incoming.size_hint()
    }
}
