//! An HTTP/2 connection. Requests share it, so a task of the platform drives it.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use adapter_hyper::Io;
use bytes::Bytes;
use http::{Request, Response};
use http_body::{Body, Frame, SizeHint};
use hyper::{body::Incoming, client::conn::http2};
use platform_core::BoxedPlatform;

use super::{
    Failure, cut_off, no_reply,
    pool::{Connection, Slot},
    upload::{Progress, Upload},
    wire::{Watched, Wire},
};
use crate::{Error, body::Source, host::Host};

/// The most of one body that waits for its reader.
const STREAM_WINDOW: u32 = 1 << 20;
/// The protocol's largest, so that bodies which are not being read never hold up the others. The
/// streams' own windows bound the memory.
const CONNECTION_WINDOW: u32 = (1 << 31) - 1;
const MAX_HEADER_LIST: u32 = 256 << 10;
/// hyper takes a whole piece once the server has room for one byte, so a large one would hide a stall.
const UPLOAD_PIECE: usize = 16 << 10;

#[derive(Clone)]
pub(super) struct Http2 {
    sender: http2::SendRequest<Upload>,
    /// One for each connection, so it also tells them apart.
    slot: Arc<Slot>,
    wire: Arc<Wire>,
}

pub(super) async fn handshake(io: Io<BoxedPlatform>, slot: Slot) -> Result<Connection, Error> {
    let (io, wire) = Watched::new(io);
    let handshake = http2::Builder::new(Executor(slot.host.clone()))
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_header_list_size(MAX_HEADER_LIST)
        .handshake(io);
    let (sender, driver) = handshake.await.map_err(no_reply)?;
    // hyper gives an error to each request and body that it concerns.
    slot.host
        .spawn("http2", Box::pin(async { drop(driver.await) }));
    let slot = Arc::new(slot);
    let connection = Http2 { sender, slot, wire };
    connection.share();
    Ok(Connection::Http2(connection))
}

impl Http2 {
    pub(super) fn is_usable(&self) -> bool {
        !self.sender.is_closed()
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.slot, &other.slot)
    }

    fn share(&self) {
        Slot::clone(&self.slot).put(Connection::Http2(self.clone()));
    }

    pub(super) async fn send(
        mut self,
        mut request: Request<Upload>,
    ) -> Result<Response<Source>, Failure> {
        request.body_mut().attach(&self.wire, UPLOAD_PIECE);
        let upload = request.body().progress();
        let response = self.sender.try_send_request(request).await?;
        self.share();
        let awaits_upload = response.status().is_success() && !upload.has_ended_well();
        Ok(response.map(|incoming| {
            Source::new(Download {
                incoming,
                upload,
                awaits_upload,
            })
        }))
    }
}

struct Download {
    incoming: Incoming,
    upload: Progress,
    /// Whether a server that has answered 2xx may be owed a part of the request.
    awaits_upload: bool,
}

impl Drop for Download {
    /// Once the reply has begun, hyper keeps the stream open for as long as its upload goes on.
    fn drop(&mut self) {
        self.upload.cancel();
    }
}

impl Body for Download {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        let frame = ready!(Pin::new(&mut self.incoming).poll_frame(cx));
        if frame.is_none() && self.awaits_upload {
            self.upload.set_replying(false);
            ready!(self.upload.poll_end(cx))?;
            self.awaits_upload = false;
        }
        Poll::Ready(frame).map_err(|error| self.upload.failure().unwrap_or_else(|| cut_off(error)))
    }

    fn is_end_stream(&self) -> bool {
        self.incoming.is_end_stream() && !self.awaits_upload
    }

    fn size_hint(&self) -> SizeHint {
        self.incoming.size_hint()
    }
}

#[derive(Clone)]
struct Executor(Host);

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Executor {
    fn execute(&self, task: F) {
        self.0.spawn("http2", Box::pin(task));
    }
}
