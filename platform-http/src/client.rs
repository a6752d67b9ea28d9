//! The client, and its choice between streams and `fetch`.

use std::{
    fmt,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{Request, Response, header};
use http_body_util::Full;
use platform_core::{DialOptions, Fetch, Platform};

#[cfg(feature = "streams")]
use crate::streams;
use crate::{
    Body, BoxError, Error, ErrorKind,
    body::Source,
    fetch,
    host::{self, Host},
    request::{self, Outgoing},
    url::to_uri,
};

const DEFAULT_BODY_LIMIT: usize = 16 << 20;
const DEFAULT_STALL_TIMEOUT: Duration = Duration::from_secs(30);

/// In bytes a second. An upload that is out of our sight, in a browser or in the system's buffers, is
/// given the time that it would take at this rate.
const SLOWEST_UPLOAD: u64 = 16 << 10;

/// An HTTP client on a platform, whose policy, proxy and roots apply.
///
/// A clone is cheap, and shares the connections. It is also a tower `Service`.
///
/// An idle connection is closed 30 s after its last reply, or with the last clone. Up to 64 are kept.
/// A network change or a shutdown of the platform fails every request.
#[derive(Clone)]
pub struct Client {
    settings: Settings,
    options: DialOptions,
    #[cfg(feature = "streams")]
    pool: streams::Pool,
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) host: Host,
    pub(crate) body_limit: usize,
    pub(crate) stall_timeout: Duration,
}

impl Settings {
    /// How long a reply may take to begin, once the host has taken so many bytes that it has yet to deliver.
    pub(crate) fn patience(&self, undelivered: u64) -> Duration {
        let upload = Duration::from_secs(undelivered / SLOWEST_UPLOAD);
        self.stall_timeout.saturating_add(upload)
    }

    pub(crate) fn stalled(&self) -> Error {
        let cause = format!("the server has stalled for {:?}", self.stall_timeout);
        Error::new(ErrorKind::Stalled, cause)
    }
}

impl Client {
    /// A client with no connections yet.
    pub fn new(platform: impl Platform) -> Self {
        Self {
            settings: Settings {
                host: host::erase(platform),
                body_limit: DEFAULT_BODY_LIMIT,
                stall_timeout: DEFAULT_STALL_TIMEOUT,
            },
            options: DialOptions::default(),
            #[cfg(feature = "streams")]
            pool: streams::Pool::default(),
        }
    }

    /// Gives each dial the pin, proxy, keep-alive and limits of `options`. A request fails if its host
    /// cannot honour a part.
    ///
    /// The result shares no connection with the client that it was made from.
    #[must_use]
    pub fn with_options(self, options: DialOptions) -> Self {
        Self {
            settings: self.settings,
            options,
            #[cfg(feature = "streams")]
            pool: streams::Pool::default(),
        }
    }

    /// Sets the most bytes of a body that is read whole, counted after decompression. The default is 16 MiB.
    #[must_use]
    pub fn with_body_limit(mut self, bytes: usize) -> Self {
        self.settings.body_limit = bytes;
        self
    }

    /// Sets how long a server may make no progress while it is waited for. The default is 30 s.
    ///
    /// A long poll or a quiet subscription needs more. `Duration::MAX` waits for ever.
    ///
    /// An upload that moves holds the time-out off, and adds a second for each 16 KiB that may still be on
    /// its way. Time in which the caller is the slow one does not count, except for a pause of its upload
    /// in the middle of a reply. For a deadline on a whole request, use the platform's `timeout`.
    #[must_use]
    pub fn with_stall_timeout(mut self, timeout: Duration) -> Self {
        self.settings.stall_timeout = timeout;
        self
    }

    /// The body at `url`. A status that is not 2xx is an error.
    pub async fn get(&self, url: &str) -> Result<Bytes, Error> {
        let request = Request::get(to_uri(url)?);
        self.exchange(request.body(Full::default())?).await
    }

    /// Posts `body`, and gives that of the reply. A status that is not 2xx is an error.
    pub async fn post(
        &self,
        url: &str,
        content_type: &str,
        body: impl Into<Bytes>,
    ) -> Result<Bytes, Error> {
        let request = Request::post(to_uri(url)?);
        let request = request.header(header::CONTENT_TYPE, content_type);
        self.exchange(request.body(Full::new(body.into()))?).await
    }

    async fn exchange(&self, request: Request<Full<Bytes>>) -> Result<Bytes, Error> {
        let (head, body) = self.send(request).await?.into_parts();
        if !head.status.is_success() {
            return Err(Error::from_status(head.status).at(body.url()));
        }
        body.bytes().await
    }

    /// Sends any request, and gives the reply of any status once its head has come.
    ///
    /// Dropping the future cancels the request.
    ///
    /// - A URL's `user:password@` becomes Basic authentication. A path loses its `.` and `..` segments, also
    ///   if they are written with `%2e`, and a backslash in it is sent as `%5C`.
    /// - `host`, `connection`, `transfer-encoding`, `upgrade`, `expect` and the like are the client's own,
    ///   and `te` can only be `trailers`. To set them is [`Invalid`](ErrorKind::Invalid).
    /// - A request whose version is HTTP/2 gets that or fails. On `http://` it uses it with no upgrade.
    /// - An idempotent request whose body is not streamed is repeated once, if a connection that had been
    ///   used before fails with no reply.
    /// - As in a browser, 301, 302 and 303 turn a POST into a GET. A streamed body cannot be sent again, so
    ///   its 307 or 308 is an error. Another origin gets only the headers that are known to hold no key, such
    ///   as `accept`, `content-type` and `range`.
    /// - A status that is not 2xx may stop the upload, and so may an HTTP/2 server that resets the stream
    ///   after a whole reply.
    /// - A reply that was decompressed has no `content-encoding` or `content-length`. Through `fetch`, only
    ///   the reply to a HEAD has them, and a browser shows only the headers that CORS exposes.
    pub fn send<B>(&self, request: Request<B>) -> BoxFuture<'static, Result<Response<Body>, Error>>
    where
        B: http_body::Body<Error: Into<BoxError>> + Send + 'static,
    {
        let (head, body) = request.into_parts();
        let length = body.size_hint().exact();
        self.start(head, request::erase(body), length)
    }

    fn start(
        &self,
        head: http::request::Parts,
        body: request::AnyBody,
        length: Option<u64>,
    ) -> BoxFuture<'static, Result<Response<Body>, Error>> {
        let client = self.clone();
        Box::pin(async move {
            let mut request = Outgoing::new(head, body, length).await?;
            let response = client.route(&mut request).await;
            let response = response.map_err(|error| error.at(&request.url))?;
            Ok(Body::wrap(response, client.settings, request.url))
        })
    }

    /// Streams come first, since there every hop is seen, and the platform's roots and pins apply.
    async fn route(&self, request: &mut Outgoing) -> Result<Response<Source>, Error> {
        let (settings, options) = (&self.settings, &self.options);
        if options.alpn().next().is_some() {
            let cause = "the client chooses its own ALPN protocols";
            return Err(Error::new(ErrorKind::Invalid, cause));
        }
        #[cfg(feature = "streams")]
        let streams = |is_browser| streams::Session {
            settings,
            options,
            pool: &self.pool,
            is_browser,
        };
        match settings.host.fetch() {
            #[cfg(feature = "streams")]
            _ if settings.host.supports(&request.url.address) => streams(false).send(request).await,
            Some(Fetch::Host(policy)) => fetch::send(settings, options, &policy, request).await,
            #[cfg(all(feature = "streams", not(target_family = "wasm")))]
            Some(Fetch::Simulated(policy)) => streams(true).send_as_browser(&policy, request).await,
            // The dial then fails with the platform's own reason.
            #[cfg(feature = "streams")]
            _ => streams(false).send(request).await,
            #[cfg(not(feature = "streams"))]
            _ => {
                let cause = "this host has no `fetch`: turn on platform-http's feature `streams`";
                Err(Error::new(ErrorKind::Unsupported, cause))
            }
        }
    }
}

impl<B> tower_service::Service<Request<B>> for Client
where
    B: http_body::Body<Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = Error;
    type Future = BoxFuture<'static, Result<Response<Body>, Error>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        self.send(request)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("options", &self.options)
            .field("body_limit", &self.settings.body_limit)
            .field("stall_timeout", &self.settings.stall_timeout)
            .finish_non_exhaustive()
    }
}
