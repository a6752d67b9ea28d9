//! A request that has passed the checks which hold on every host.

use bytes::{Buf, Bytes};
use http::{HeaderMap, HeaderValue, Method, Version, header};
use http_body::{Body as _, Frame};
use http_body_util::{BodyExt, combinators::UnsyncBoxBody};

use crate::{BoxError, Error, ErrorKind, url::Url};

/// These describe one connection, which is the client's business and not the caller's.
const OWNED_HEADERS: [&str; 8] = [
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "transfer-encoding",
    "upgrade",
];

pub(crate) type AnyBody = UnsyncBoxBody<Bytes, BoxError>;

/// The result does not know its length, even if `body` does.
pub(crate) fn erase<B>(body: B) -> AnyBody
where
    B: http_body::Body<Error: Into<BoxError>> + Send + 'static,
{
    // This copies nothing if the data is `Bytes` already.
    let to_bytes = |mut data: B::Data| data.copy_to_bytes(data.remaining());
    let body = body.map_frame(move |frame| frame.map_data(to_bytes));
    body.map_err(Into::into).boxed_unsync()
}

pub(crate) struct Outgoing {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) payload: Payload,
    /// Whether the caller asked for HTTP/2, as gRPC does.
    pub(crate) needs_http2: bool,
}

/// A request's body.
pub(crate) struct Payload {
    pub(crate) start: Bytes,
    /// What follows `start`. A body that has none can be sent again.
    pub(crate) rest: Option<AnyBody>,
    pub(crate) length: Option<u64>,
}

impl Payload {
    async fn new(method: &Method, mut body: AnyBody, length: Option<u64>) -> Result<Self, Error> {
        let start = match length {
            Some(0) => Bytes::new(),
            None if body.is_end_stream() => return Ok(Self::whole(Bytes::new())),
            // Its first frame may be all of it.
            Some(_) => next_data(&mut body).await?.unwrap_or_default(),
            // It is most likely empty, and many servers refuse these methods with chunks.
            None if matches!(*method, Method::GET | Method::HEAD) => {
                match next_data(&mut body).await? {
                    Some(start) => start,
                    None => return Ok(Self::whole(Bytes::new())),
                }
            }
            None => Bytes::new(),
        };
        if length == Some(start.len() as u64) {
            return Ok(Self::whole(start));
        }
        Ok(Self {
            start,
            rest: Some(body),
            length,
        })
    }

    pub(crate) fn whole(start: Bytes) -> Self {
        Self {
            length: Some(start.len() as u64),
            start,
            rest: None,
        }
    }

    /// Reads what is left of it, for a host that cannot stream a request.
    pub(crate) async fn gather(&mut self, limit: usize) -> Result<(), Error> {
        let Some(mut rest) = self.rest.take() else {
            return Ok(());
        };
        let mut whole = self.start.to_vec();
        while let Some(data) = next_data(&mut rest).await? {
            if data.len() > limit.saturating_sub(whole.len()) {
                let cause = format!(
                    "`fetch` needs a request's body whole, and this one is above the limit of {limit} bytes"
                );
                return Err(Error::new(ErrorKind::TooLarge, cause));
            }
            whole.extend_from_slice(&data);
        }
        *self = Self::whole(whole.into());
        Ok(())
    }
}

async fn next_data(body: &mut AnyBody) -> Result<Option<Bytes>, Error> {
    let frame = body.frame().await.transpose().map_err(Error::from_upload)?;
    frame.map(data_of).transpose()
}

/// Only HTTP/2 could be relied on to carry a request's trailers, so no host takes them.
pub(crate) fn data_of(frame: Frame<Bytes>) -> Result<Bytes, Error> {
    let refusal = |_| Error::new(ErrorKind::Unsupported, "a request cannot have trailers");
    frame.into_data().map_err(refusal)
}

/// Spaces around a value are no part of it. `fetch` drops them, and an HTTP/2 server may refuse them.
fn trim(value: &mut HeaderValue) -> Result<(), http::Error> {
    let trimmed = value.as_bytes().trim_ascii();
    if trimmed.len() < value.len() {
        let is_sensitive = value.is_sensitive();
        *value = HeaderValue::from_bytes(trimmed)?;
        value.set_sensitive(is_sensitive);
    }
    Ok(())
}

impl Outgoing {
    /// `length` is that of `body`, if it is known.
    pub(crate) async fn new(
        head: http::request::Parts,
        body: AnyBody,
        length: Option<u64>,
    ) -> Result<Self, Error> {
        let (url, credentials) = Url::new(&head.uri)?;
        let invalid = |cause: String| Err(Error::new(ErrorKind::Invalid, cause).at(&url));
        let mut headers = head.headers;
        headers.values_mut().try_for_each(trim)?;
        if let Some(name) = headers
            .keys()
            .find(|name| OWNED_HEADERS.contains(&name.as_str()))
        {
            return invalid(format!("the header {name} is the client's own"));
        }
        // HTTP/2 would drop it, and on HTTP/1.1 it invites a coding that is not undone.
        if headers
            .get_all(header::TE)
            .iter()
            .any(|value| value != "trailers")
        {
            return invalid("the header te can only be `trailers`".into());
        }
        if head.method == Method::CONNECT {
            return invalid("CONNECT asks for a tunnel: dial with a proxy instead".into());
        }
        if !matches!(head.version, Version::HTTP_11 | Version::HTTP_2) {
            return invalid(format!("the client does not speak {:?}", head.version));
        }
        if let Some(mut credentials) = credentials {
            credentials.set_sensitive(true);
            if headers.insert(header::AUTHORIZATION, credentials).is_some() {
                return invalid("both the URL and a header give an authorization".into());
            }
        }
        let payload = Payload::new(&head.method, body, length).await;
        let payload = payload.map_err(|error| error.at(&url))?;
        if let Some(claimed) = headers.remove(header::CONTENT_LENGTH)
            && payload
                .length
                .is_none_or(|length| claimed != length.to_string())
        {
            return invalid("the header content-length is not the body's exact size".into());
        }
        Ok(Self {
            method: head.method,
            url,
            headers,
            payload,
            needs_http2: head.version == Version::HTTP_2,
        })
    }
}
