//! alloy's transport over platform-http.

use std::{
    task::{Context, Poll},
    time::Duration,
};

use alloy_json_rpc::{RequestPacket, ResponsePacket};
use alloy_transport::{TransportError, TransportErrorKind, TransportFut, TransportResult};
use platform_core::{ConnectError, Platform};
use platform_http::{
    Body, Bytes, Client, Full,
    http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, Uri, header},
};
use tower_service::Service;

use crate::{
    Error,
    connector::{Settings, malformed},
    timeout,
};

#[derive(Clone)]
pub(crate) struct Http<P> {
    platform: P,
    client: Client,
    uri: Uri,
    headers: HeaderMap,
    call_timeout: Duration,
}

impl<P: Platform> Http<P> {
    pub(crate) fn new(settings: Settings<P>, uri: &Uri) -> Result<Self, ConnectError> {
        let (platform, options) = (settings.platform, settings.options);
        let json = HeaderValue::from_static("application/json");
        let mut headers = HeaderMap::from_iter([(header::CONTENT_TYPE, json)]);
        for (name, value) in options.headers() {
            let mut value = HeaderValue::try_from(value).map_err(malformed)?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name).map_err(malformed)?, value);
        }
        let limits = options.limits.unwrap_or_else(|| platform.limits());
        let client = Client::new(platform.clone())
            .with_options(options.without_headers())
            .with_body_limit(limits.websocket_message())
            // A node is silent while it works, so the call's time-out is the only one.
            .with_stall_timeout(Duration::MAX);
        Ok(Self {
            platform,
            client,
            uri: uri.clone(),
            headers,
            call_timeout: settings.call_timeout,
        })
    }

    fn request(&self, packet: RequestPacket) -> TransportResult<Request<Full<Bytes>>> {
        let mut headers = self.headers.clone();
        headers.extend(packet.headers());
        let json = Box::<str>::from(packet.serialize().map_err(TransportError::ser_err)?);
        let mut request = Request::new(Full::from(json.into_string()));
        *request.method_mut() = Method::POST;
        *request.uri_mut() = self.uri.clone();
        *request.headers_mut() = headers;
        Ok(request)
    }
}

impl<P: Platform> Service<RequestPacket> for Http<P> {
    type Response = ResponsePacket;
    type Error = TransportError;
    type Future = TransportFut<'static>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<TransportResult<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, packet: RequestPacket) -> Self::Future {
        let reply = self
            .request(packet)
            .map(|request| self.client.send(request));
        let exchange = async { read(reply?.await.map_err(Error::Http)?).await };
        timeout::within(&self.platform, self.call_timeout, Box::pin(exchange))
    }
}

async fn read(reply: Response<Body>) -> TransportResult<ResponsePacket> {
    let (head, body) = reply.into_parts();
    let body = body.bytes().await;
    if head.status.is_success() {
        let body = body.map_err(Error::Http)?;
        return Ok(serde_json::from_slice(&body).map_err(|_| Error::NotJsonRpc)?);
    }
    if let Ok(body) = body
        && let Ok(packet) = serde_json::from_slice::<ResponsePacket>(&body)
        && packet.is_error()
    {
        return Ok(packet);
    }
    // alloy's retry layer reads the status and the wait. The body is left out, since an error page often
    // repeats the URL.
    let wait = head.headers.get(header::RETRY_AFTER);
    let wait = wait.and_then(|value| value.to_str().ok()?.parse().ok());
    Err(TransportErrorKind::http_error_with_retry_after(
        head.status.as_u16(),
        String::new(),
        wait.map(Duration::from_secs),
    ))
}
