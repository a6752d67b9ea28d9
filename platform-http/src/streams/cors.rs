//! What a browser's `fetch` does, for the simulator's browser: CORS, and hiding why a request failed.

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Response, header};
use platform_core::{ConnectError, ConnectErrorKind, Policy};

use super::{Session, gzip};
use crate::{
    Error, ErrorKind,
    body::Source,
    browser, redirect,
    request::{Outgoing, Payload},
};

/// The origin of the simulated page, which is that of no server.
const PAGE: &str = "https://app.example";

const SIMPLE_CONTENT_TYPES: [&str; 3] = [
    "application/x-www-form-urlencoded",
    "multipart/form-data",
    "text/plain",
];

/// A page sees these without the server's leave.
const SAFE_RESPONSE_HEADERS: [&str; 7] = [
    "cache-control",
    "content-language",
    "content-length",
    "content-type",
    "expires",
    "last-modified",
    "pragma",
];

impl Session<'_> {
    pub(crate) async fn send_as_browser(
        &self,
        policy: &Policy,
        request: &mut Outgoing,
    ) -> Result<Response<Source>, Error> {
        policy.check(&request.url.address)?;
        browser::prepare(self.settings, request).await?;
        let redirect_refusal = browser::redirect_refusal(policy, request);
        let mut redirects = 0;
        loop {
            (request.headers).insert(header::ORIGIN, HeaderValue::from_static(PAGE));
            self.preflight(request).await?;
            let response = self.send_across_origins(request).await?;
            if !redirect::is_redirect(&response) {
                let response = gzip::decode(request, response)?;
                return Ok(hide_headers(&request.method, response));
            }
            if let Some(refusal) = redirect_refusal {
                return Err(refusal);
            }
            redirect::follow(request, &response, true, &mut redirects)?;
        }
    }

    async fn send_across_origins(&self, request: &mut Outgoing) -> Result<Response<Source>, Error> {
        let response = self.send_once(request).await.map_err(hide_cause)?;
        let allowed = response.headers().get(header::ACCESS_CONTROL_ALLOW_ORIGIN);
        if allowed.is_none_or(|origin| origin != "*" && origin != PAGE) {
            return Err(browser::hidden_failure(
                "the reply does not allow the origin",
            ));
        }
        Ok(response)
    }

    /// Asks the server's leave for a request that a form could not have made.
    async fn preflight(&self, request: &mut Outgoing) -> Result<(), Error> {
        let is_simple_method = matches!(request.method, Method::GET | Method::HEAD | Method::POST);
        let names: Vec<_> = (request.headers.iter())
            .filter(|(name, value)| !is_simple_header(name, value))
            .map(|(name, _)| name.as_str())
            .collect();
        if is_simple_method && names.is_empty() {
            return Ok(());
        }
        let mut headers = HeaderMap::new();
        for (name, value) in [
            (header::ORIGIN, PAGE),
            (
                header::ACCESS_CONTROL_REQUEST_METHOD,
                request.method.as_str(),
            ),
            (header::ACCESS_CONTROL_REQUEST_HEADERS, &names.join(",")),
        ] {
            if !value.is_empty() {
                headers.insert(name, value.parse().map_err(http::Error::from)?);
            }
        }
        let mut preflight = Outgoing {
            method: Method::OPTIONS,
            url: request.url.clone(),
            headers,
            payload: Payload::whole(Bytes::new()),
            needs_http2: false,
        };
        let reply = self.send_across_origins(&mut preflight).await?;
        let allows = |list, item| is_listed(reply.headers(), list, item);
        let is_allowed = reply.status().is_success()
            && (is_simple_method
                || allows(
                    header::ACCESS_CONTROL_ALLOW_METHODS,
                    request.method.as_str(),
                ))
            && (names.iter()).all(|name| allows(header::ACCESS_CONTROL_ALLOW_HEADERS, name));
        if !is_allowed {
            return Err(browser::hidden_failure("the preflight was refused"));
        }
        Ok(())
    }
}

fn is_simple_header(name: &HeaderName, value: &HeaderValue) -> bool {
    match name.as_str() {
        "accept" | "accept-language" | "content-language" | "origin" | "range" => true,
        "content-type" => {
            let essence = value.to_str().unwrap_or_default().split(';').next();
            let essence = essence.unwrap_or_default().trim().to_ascii_lowercase();
            SIMPLE_CONTENT_TYPES.contains(&&*essence)
        }
        _ => false,
    }
}

/// A wildcard covers everything but an authorization.
fn is_listed(headers: &HeaderMap, list: HeaderName, item: &str) -> bool {
    let lines = headers.get_all(list).into_iter();
    let mut entries = lines.flat_map(|line| line.to_str().unwrap_or_default().split(','));
    entries.any(|entry| {
        entry.trim().eq_ignore_ascii_case(item) || (entry.trim() == "*" && item != "authorization")
    })
}

fn hide_headers(method: &Method, mut response: Response<Source>) -> Response<Source> {
    let all = response.headers();
    let is_shown = |name: &str| match name {
        "set-cookie" => false,
        "content-length" => method == Method::HEAD,
        _ if SAFE_RESPONSE_HEADERS.contains(&name) => true,
        _ => is_listed(all, header::ACCESS_CONTROL_EXPOSE_HEADERS, name),
    };
    let shown = all.iter().filter(|(name, _)| is_shown(name.as_str()));
    *response.headers_mut() = shown
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect();
    response
}

/// The text keeps the true cause, for whoever debugs the test.
fn hide_cause(error: Error) -> Error {
    let dial = error.connect_error().map(ConnectError::kind);
    match error.kind() {
        ErrorKind::Connect if dial == Some(ConnectErrorKind::ShutDown) => error,
        ErrorKind::Connect | ErrorKind::NoReply | ErrorKind::Protocol => {
            browser::hidden_failure(&error.to_string())
        }
        _ => error,
    }
}
