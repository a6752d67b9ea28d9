//! From one hop of a redirect to the next, as the Fetch Standard has it.

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Method, Response, StatusCode, header};

use crate::{
    Error, ErrorKind,
    request::{Outgoing, Payload},
    url::Url,
};

const MAX_REDIRECTS: usize = 10;

/// The headers that are known to hold no credential. Any other may be a key, as `X-Api-Key` is.
const PORTABLE: [&str; 14] = [
    "accept",
    "accept-encoding",
    "accept-language",
    "cache-control",
    "content-encoding",
    "content-language",
    "content-type",
    "if-modified-since",
    "if-none-match",
    "if-range",
    "range",
    "te",
    "user-agent",
    "x-grpc-web",
];

pub(crate) fn is_redirect<B>(response: &Response<B>) -> bool {
    matches!(response.status().as_u16(), 301..=303 | 307 | 308)
        && response.headers().contains_key(header::LOCATION)
}

/// Turns `request` into the next one, and counts that in `redirects`.
pub(crate) fn follow<B>(
    request: &mut Outgoing,
    response: &Response<B>,
    is_repeatable: bool,
    redirects: &mut usize,
) -> Result<(), Error> {
    *redirects += 1;
    if *redirects > MAX_REDIRECTS {
        return Err(refusal(format_args!("{MAX_REDIRECTS} came before it")));
    }
    let location = response.headers()[header::LOCATION].as_bytes();
    let uri = request.url.join(location).map_err(refusal)?;
    let (url, credentials) = Url::new(&uri).map_err(refusal)?;
    if credentials.is_some() {
        return Err(refusal("its URL has a user name or a password"));
    }
    if request.url.is_secure() && !url.is_secure() {
        return Err(downgrade());
    }

    let becomes_get = match response.status() {
        StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND => request.method == Method::POST,
        StatusCode::SEE_OTHER => !matches!(request.method, Method::GET | Method::HEAD),
        _ => false,
    };
    if becomes_get {
        request.method = Method::GET;
        request.payload = Payload::whole(Bytes::new());
    } else if !is_repeatable {
        return Err(refusal("a streamed body cannot be sent again"));
    }
    let is_same_origin = url.address == request.url.address;
    let kept = request.headers.iter().filter(|(name, value)| {
        let is_of_dropped_body = becomes_get && name.as_str().starts_with("content-");
        !is_of_dropped_body && (is_same_origin || is_portable(name, value))
    });
    request.headers = kept
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();
    request.url = url;
    Ok(())
}

/// Whether a header may follow a redirect to another origin.
pub(crate) fn is_portable(name: &HeaderName, value: &HeaderValue) -> bool {
    PORTABLE.contains(&name.as_str()) && !value.is_sensitive()
}

pub(crate) fn refusal(why: impl std::fmt::Display) -> Error {
    let cause = format!("a redirect was not followed: {why}");
    Error::new(ErrorKind::Redirect, cause)
}

pub(crate) fn downgrade() -> Error {
    Error::new(ErrorKind::Redirect, "a redirect leads from https to http")
}
