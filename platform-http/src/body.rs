//! A reply's body.

use std::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use futures::future::BoxFuture;
use http::Response;
use http_body::{Body as _, Frame, SizeHint};
use http_body_util::{BodyExt, combinators::UnsyncBoxBody};
use platform_core::Instant;

#[cfg(feature = "streams")]
use crate::streams::Progress;
use crate::{Error, ErrorKind, client::Settings, url::Url};

/// A body as it comes from hyper or from `fetch`.
pub(crate) type Source = UnsyncBoxBody<Bytes, Error>;

/// The body of a reply, with its gzip undone.
///
/// It arrives only as fast as it is read, and dropping it cancels the rest. Once it has failed, every
/// read gives that error, so a part is never taken for the whole. After a 2xx status it ends only once the
/// request's own body has been sent.
pub struct Body {
    source: Result<Source, Error>,
    settings: Settings,
    url: Url,
    /// When the present wait for the server began. Time in which nobody reads is no stall.
    waiting_since: Option<Instant>,
    /// It is left running from one wait to the next, which spares a timer for each chunk.
    timer: Option<BoxFuture<'static, ()>>,
    /// A server that is still taking the request has not stalled.
    #[cfg(feature = "streams")]
    upload: Option<Progress>,
}

impl Body {
    pub(crate) fn wrap(response: Response<Source>, settings: Settings, url: Url) -> Response<Self> {
        #[cfg(feature = "streams")]
        let mut response = response;
        #[cfg(feature = "streams")]
        let upload = response.extensions_mut().remove();
        response.map(|source| Self {
            source: Ok(source),
            settings,
            url,
            waiting_since: None,
            timer: None,
            #[cfg(feature = "streams")]
            upload,
        })
    }

    pub(crate) fn url(&self) -> &Url {
        &self.url
    }

    /// The next bytes, or `None` at the end. It is cancel-safe.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        while let Some(frame) = self.frame().await {
            if let Ok(data) = frame?.into_data() {
                return Ok(Some(data));
            }
        }
        Ok(None)
    }

    /// All that is left, up to the client's [limit](crate::Client::with_body_limit).
    pub async fn bytes(mut self) -> Result<Bytes, Error> {
        let limit = self.settings.body_limit;
        let mut whole = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            let room = limit - whole.len();
            let least = self.size_hint().lower().saturating_add(chunk.len() as u64);
            if least > room as u64 {
                let cause = format!("the body is above the limit of {limit} bytes");
                return Err(Error::new(ErrorKind::TooLarge, cause).at(&self.url));
            }
            if whole.is_empty() && self.is_end_stream() {
                return Ok(chunk);
            }
            // Chunks are not kept, since a small one can hold on to a large buffer.
            whole.extend_from_slice(&chunk);
        }
        Ok(whole.into())
    }

    fn poll_stall(&mut self, cx: &mut Context<'_>) -> Poll<Error> {
        let host = &self.settings.host;
        let since = *self.waiting_since.get_or_insert_with(|| host.now());
        let deadline = since + self.settings.stall_timeout;
        #[cfg(feature = "streams")]
        let deadline = (self.upload.as_ref())
            .map_or(deadline, |upload| upload.deadline(&self.settings, since));
        loop {
            let timer = self.timer.get_or_insert_with(|| host.sleep_until(deadline));
            ready!(timer.as_mut().poll(cx));
            self.timer = None;
            if host.now() >= deadline {
                return Poll::Ready(self.settings.stalled());
            }
        }
    }
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        let source = self.source.as_mut().map_err(|error| error.clone())?;
        let error = match Pin::new(source).poll_frame(cx) {
            Poll::Pending => ready!(self.poll_stall(cx)),
            Poll::Ready(Some(Err(error))) => error,
            Poll::Ready(Some(frame)) => {
                self.waiting_since = None;
                return Poll::Ready(Some(frame));
            }
            Poll::Ready(None) => {
                (self.source, self.timer) = (Ok(Source::default()), None);
                return Poll::Ready(None);
            }
        };
        let error = error.at(&self.url);
        (self.source, self.timer) = (Err(error.clone()), None);
        Poll::Ready(Some(Err(error)))
    }

    fn is_end_stream(&self) -> bool {
        self.source.as_ref().is_ok_and(Source::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        let source = self.source.as_ref();
        source.map(Source::size_hint).unwrap_or_default()
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Body").finish_non_exhaustive()
    }
}
