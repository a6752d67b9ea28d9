//! A provider's settings, and the choice of its transport.

use std::{fmt, net::IpAddr, sync::Arc, time::Duration};

use alloy_provider::RootProvider;
use alloy_rpc_client::RpcClient;
use platform_core::{Address, ConnectError, ConnectErrorKind, DialOptions, Platform};
use platform_http::http::Uri;

use crate::{State, http::Http, websocket};

const DEFAULT_CALL_TIMEOUT: Duration = Duration::from_secs(60);

/// Makes providers and clients for one URL.
///
/// ```
/// use adapter_alloy::Connector;
/// use alloy_provider::{Provider, ProviderBuilder};
/// use platform_core::{DialOptions, Platform};
///
/// async fn pinned(platform: impl Platform, pin: [u8; 32]) -> Result<u64, Box<dyn std::error::Error>> {
///     let client = Connector::new(platform, "wss://node.example")?
///         .with_options(DialOptions::default().with_pin(pin))
///         .on_state(|state| println!("{state:?}"))
///         .client()
///         .await?;
///     let provider = ProviderBuilder::new().connect_client(client);
///     Ok(provider.get_block_number().await?)
/// }
/// ```
#[derive(Clone)]
pub struct Connector<P> {
    endpoint: Endpoint,
    settings: Settings<P>,
}

#[derive(Clone)]
enum Endpoint {
    /// The options hold the URL's credentials.
    WebSocket(Box<(Address, DialOptions)>),
    Http(Uri),
}

#[derive(Clone)]
pub(crate) struct Settings<P> {
    pub(crate) platform: P,
    pub(crate) options: DialOptions,
    pub(crate) call_timeout: Duration,
    pub(crate) reconnects: bool,
    pub(crate) on_state: Arc<dyn Fn(&State) + Send + Sync>,
}

impl<P: Platform> Connector<P> {
    /// Reads a ws, wss, http or https URL, and dials nothing yet.
    pub fn new(platform: P, url: &str) -> Result<Self, ConnectError> {
        let settings = Settings {
            platform,
            options: DialOptions::default(),
            call_timeout: DEFAULT_CALL_TIMEOUT,
            reconnects: true,
            on_state: Arc::new(|_| {}),
        };
        let endpoint = Endpoint::parse(url)?;
        Ok(Self { endpoint, settings })
    }

    /// Sets the pin, proxy, headers, keep-alive and limits. What the host cannot honour is an error.
    ///
    /// A WebSocket's keep-alive works on every host: a browser, which cannot ping, calls `eth_chainId`.
    /// The limit on a WebSocket message, 16 MiB by default, bounds an HTTP reply too.
    #[must_use]
    pub fn with_options(mut self, options: DialOptions) -> Self {
        self.settings.options = options;
        self
    }

    /// Sets how long a call may take, with any wait for a connection. The default is 60 s.
    ///
    /// The node may still act on a call that has timed out.
    #[must_use]
    pub fn with_call_timeout(mut self, timeout: Duration) -> Self {
        self.settings.call_timeout = timeout;
        self
    }

    /// Has the first loss of a WebSocket end the provider: its subscriptions close, and its calls fail
    /// with the cause.
    #[must_use]
    pub fn without_reconnect(mut self) -> Self {
        self.settings.reconnects = false;
        self
    }

    /// Tells `listener` each state of a WebSocket, from the first `Connected`, before calls and
    /// subscriptions see its effect. It must not block. HTTP has no states.
    #[must_use]
    pub fn on_state(mut self, listener: impl Fn(&State) + Send + Sync + 'static) -> Self {
        self.settings.on_state = Arc::new(listener);
        self
    }

    /// A provider on a new [`client`](Self::client).
    pub async fn provider(&self) -> Result<RootProvider, ConnectError> {
        Ok(RootProvider::new(self.client().await?))
    }

    /// A client for `ProviderBuilder::connect_client`.
    ///
    /// A WebSocket is dialled now, and this first dial is not tried again. HTTP dials at the first call.
    pub async fn client(&self) -> Result<RpcClient, ConnectError> {
        // Even on HTTP alloy would panic later, when it watches a transaction.
        #[cfg(not(target_family = "wasm"))]
        if tokio::runtime::Handle::try_current().is_err() {
            let cause = "alloy needs a tokio runtime: call this inside one, \
                         or on the simulator inside `run_tokio`";
            return Err(ConnectError::new(ConnectErrorKind::Unsupported, cause));
        }
        let mut settings = self.settings.clone();
        let is_local = is_loopback(&self.endpoint.host());
        match &self.endpoint {
            Endpoint::Http(uri) => Ok(RpcClient::new(Http::new(settings, uri)?, is_local)),
            Endpoint::WebSocket(endpoint) => {
                let (address, credentials) = &**endpoint;
                settings.options = with_credentials(settings.options, credentials)?;
                websocket::connect(settings, address.clone(), is_local).await
            }
        }
    }
}

impl Endpoint {
    fn parse(url: &str) -> Result<Self, ConnectError> {
        // Each parser decides what may come before its scheme, such as a space or a byte-order mark.
        let start = url.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
        let (scheme, _) = start.split_once("://").unwrap_or_default();
        match &*scheme.to_ascii_lowercase() {
            "ws" | "wss" => Ok(Self::WebSocket(Box::new(DialOptions::from_url(url)?))),
            "http" | "https" => Ok(Self::Http(platform_http::parse_url(url).map_err(
                |error| {
                    error
                        .connect_error()
                        .cloned()
                        .unwrap_or_else(|| malformed(error))
                },
            )?)),
            _ => Err(malformed(
                "the URL must begin with ws://, wss://, http:// or https://",
            )),
        }
    }

    fn host(&self) -> String {
        match self {
            Self::WebSocket(endpoint) => endpoint.0.host().to_string(),
            Self::Http(uri) => uri.host().unwrap_or_default().into(),
        }
    }
}

/// alloy polls a local node more often.
fn is_loopback(host: &str) -> bool {
    let ip = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || ip.is_ok_and(|ip| ip.is_loopback())
}

fn with_credentials(
    options: DialOptions,
    credentials: &DialOptions,
) -> Result<DialOptions, ConnectError> {
    let Some((name, value)) = credentials.headers().next() else {
        return Ok(options);
    };
    if (options.headers()).any(|(other, _)| other.eq_ignore_ascii_case(name)) {
        return Err(malformed("both the URL and a header give an authorization"));
    }
    options.with_header(name, value).map_err(malformed)
}

pub(crate) fn malformed(cause: impl fmt::Display) -> ConnectError {
    ConnectError::new(ConnectErrorKind::Malformed, cause.to_string())
}

/// It leaves the URL out, since even a mistyped host can be a key.
impl<P> fmt::Debug for Connector<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connector")
            .field("options", &self.settings.options)
            .field("call_timeout", &self.settings.call_timeout)
            .field("reconnects", &self.settings.reconnects)
            .finish_non_exhaustive()
    }
}
