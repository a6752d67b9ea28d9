//! What `fetch` cannot honour. The simulated browser has the same limits.

use std::net::Ipv4Addr;

use http::{Method, header};
use platform_core::{Policy, Transport};

use crate::{Error, ErrorKind, client::Settings, redirect, request::Outgoing};

/// The Fetch Standard's forbidden request headers, which a browser drops in silence, apart from those
/// that no host takes. Chromium drops `user-agent` too.
const FORBIDDEN_HEADERS: [&str; 16] = [
    "accept-charset",
    "accept-encoding",
    "access-control-request-headers",
    "access-control-request-method",
    "access-control-request-private-network",
    "cookie",
    "cookie2",
    "date",
    "dnt",
    "origin",
    "referer",
    "set-cookie",
    "te",
    "trailer",
    "user-agent",
    "via",
];
const FORBIDDEN_PREFIXES: [&str; 2] = ["proxy-", "sec-"];
const FORBIDDEN_METHODS: [&str; 3] = ["CONNECT", "TRACE", "TRACK"];
/// These are forbidden if they name a forbidden method.
const METHOD_HEADERS: [&str; 3] = [
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
];

fn is_forbidden_method(method: &[u8]) -> bool {
    let is_it = |name: &&str| name.as_bytes().eq_ignore_ascii_case(method.trim_ascii());
    FORBIDDEN_METHODS.iter().any(is_it)
}

fn is_forbidden_header(name: &str, value: &[u8]) -> bool {
    let mut methods = value.split(|&byte| byte == b',');
    FORBIDDEN_HEADERS.contains(&name)
        || FORBIDDEN_PREFIXES
            .iter()
            .any(|start| name.starts_with(start))
        || (METHOD_HEADERS.contains(&name) && methods.any(is_forbidden_method))
}

/// Refuses a request that `fetch` would change, and reads its body whole.
pub(crate) async fn prepare(settings: &Settings, request: &mut Outgoing) -> Result<(), Error> {
    let unsupported = |what: &str| {
        let cause = format!("`fetch` cannot {what}");
        Err(Error::new(ErrorKind::Unsupported, cause))
    };
    let (method, headers) = (&request.method, &mut request.headers);
    // It only offers to take trailers. tonic leaves it on a gRPC-web call, which has none.
    if headers.get_all(header::TE).iter().eq(["trailers"]) {
        headers.remove(header::TE);
    }
    for (name, value) in &*headers {
        if is_forbidden_header(name.as_str(), value.as_bytes()) {
            return unsupported(&format!("send the header {name}"));
        }
    }
    if is_forbidden_method(method.as_str().as_bytes()) {
        return unsupported(&format!("use the method {method}"));
    }
    if request.needs_http2 {
        return unsupported("promise HTTP/2 or read trailers: for gRPC, use gRPC-web");
    }
    request.payload.gather(settings.body_limit).await?;
    if matches!(*method, Method::GET | Method::HEAD) && !request.payload.start.is_empty() {
        return unsupported(&format!("send a body with {method}"));
    }
    Ok(())
}

/// A browser's `fetch` follows every redirect or none, and shows no hop. This is the error for a redirect of a
/// request whose hops would have to be judged.
pub(crate) fn redirect_refusal(policy: &Policy, request: &Outgoing) -> Option<Error> {
    let allows_all = |transport| {
        let private = Ipv4Addr::LOCALHOST.into();
        policy.check_resolved(transport, private).is_ok()
    };
    if !allows_all(Transport::Tcp) || !allows_all(Transport::Tls) {
        let why = "`fetch` hides where it leads, so the policy cannot judge it";
        return Some(redirect::refusal(why));
    }
    // `fetch` itself keeps an authorization from other origins.
    let (name, _) = request.headers.iter().find(|(name, value)| {
        *name != header::AUTHORIZATION && !redirect::is_portable(name, value)
    })?;
    Some(redirect::refusal(format_args!(
        "`fetch` would give the header {name} to any origin that it leads to"
    )))
}

/// `detail` is what little the host has told.
pub(crate) fn hidden_failure(detail: &str) -> Error {
    let cause = format!(
        "`fetch` failed ({detail}). A browser hides why: the server may be down or untrusted, or \
         CORS or the page's own policy may forbid the request"
    );
    Error::new(ErrorKind::NoReply, cause)
}
