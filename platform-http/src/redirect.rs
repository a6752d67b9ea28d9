//! The rules of a redirect.

use http::{HeaderName, HeaderValue};

use crate::{Error, ErrorKind};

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
