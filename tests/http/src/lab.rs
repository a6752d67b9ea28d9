//! What a case works with.

use std::{fmt, str::FromStr, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use platform_core::{BoxedPlatform, Clock};
use platform_http::{Client, Error, ErrorKind, Full, http::request::Builder};

/// A path or a header that no error may show.
pub(crate) const SECRET: &str = "sesame";

/// Far above what any step takes on a busy machine.
const PATIENCE: Duration = Duration::from_secs(120);

/// How often the peer is asked what it has seen.
pub(crate) const PAUSE: Duration = Duration::from_millis(20);

/// Where the peer listens. It prints as one word.
#[derive(Clone, Debug)]
pub struct Sites {
    /// The origin of http.
    pub plain: String,
    /// That of https with only HTTP/1.1.
    pub secure: String,
    /// That of https with HTTP/2 too.
    pub http2: String,
    /// That of HTTP/2 with no TLS.
    pub h2c: String,
    /// Another origin of http.
    pub other: String,
    /// The hash of the certificate.
    pub pin: [u8; 32],
}

impl fmt::Display for Sites {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for origin in [
            &self.plain,
            &self.secure,
            &self.http2,
            &self.h2c,
            &self.other,
        ] {
            write!(f, "{origin},")?;
        }
        self.pin.iter().try_for_each(|byte| write!(f, "{byte}."))
    }
}

impl FromStr for Sites {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let [plain, secure, http2, h2c, other, pin] = text.split(',').collect::<Vec<_>>()[..]
        else {
            bail!("{text} is not what the peer prints");
        };
        let pin = pin.split_terminator('.').map(str::parse);
        Ok(Self {
            plain: plain.into(),
            secure: secure.into(),
            http2: http2.into(),
            h2c: h2c.into(),
            other: other.into(),
            pin: pin.collect::<Result<Vec<u8>, _>>()?[..].try_into()?,
        })
    }
}

/// How the client is expected to reach the peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Over streams, with HTTP/2.
    Native,
    /// Over streams, in wasm.
    Http1,
    /// Through the `fetch` of Node, Deno or Bun.
    Fetch,
    /// Through a browser's `fetch`, or the simulator's model of it.
    Browser,
}

/// The host under test.
#[derive(Clone, Debug)]
pub struct Host {
    /// It trusts the peer.
    pub platform: BoxedPlatform,
    /// The same with a policy that forbids TLS. The simulator has no policy.
    pub without_tls: Option<BoxedPlatform>,
    /// What the cases expect of it.
    pub route: Route,
    /// The peer.
    pub sites: Sites,
}

/// One case on one of the peer's origins.
pub(crate) struct Lab<'a> {
    pub(crate) host: &'a Host,
    pub(crate) client: Client,
    pub(crate) origin: &'a str,
    /// The name under which the peer notes this case's requests.
    id: String,
}

/// What the peer has seen of one case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seen {
    pub(crate) requests: u64,
    /// Bytes of bodies.
    pub(crate) sent: u64,
    /// Replies that it has finished or given up.
    pub(crate) ended: u64,
}

impl<'a> Lab<'a> {
    pub(crate) fn new(host: &'a Host, origin: &'a str) -> Self {
        let mut id = [0; 8];
        platform_core::Entropy::fill_random(&host.platform, &mut id);
        Self {
            host,
            client: patient_client(&host.platform),
            origin,
            id: format!("{SECRET}{}", u64::from_le_bytes(id)),
        }
    }

    pub(crate) fn client_without_tls(&self) -> Result<Client> {
        let platform = self.host.without_tls.as_ref();
        Ok(patient_client(platform.context("this host has no policy")?))
    }

    pub(crate) fn is_fetch(&self) -> bool {
        matches!(self.host.route, Route::Fetch | Route::Browser)
    }

    pub(crate) fn hides_hops(&self) -> bool {
        self.host.route == Route::Browser
    }

    pub(crate) fn url(&self, route: &str) -> String {
        self.url_at(self.origin, route)
    }

    pub(crate) fn url_at(&self, origin: &str, route: &str) -> String {
        format!("{origin}/{}/{route}", self.id)
    }

    /// What the peer's `echo` says of this request.
    pub(crate) async fn echo(&self, request: Builder, body: &'static str) -> Result<String, Error> {
        let reply = self.client.send(request.body(Full::new(body.as_bytes()))?);
        let echo = reply.await?.into_body().bytes().await?;
        Ok(String::from_utf8_lossy(&echo).into())
    }

    /// Gives the peer an order, on another origin than the one under test.
    async fn order(&self, route: &str) -> Result<String> {
        let url = self.url_at(&self.host.sites.other, route);
        Ok(String::from_utf8(self.client.get(&url).await?.into())?)
    }

    /// Lets the reply that waits for it go on.
    pub(crate) async fn release(&self) -> Result<()> {
        self.order("release").await.map(drop)
    }

    pub(crate) async fn seen(&self) -> Result<Seen> {
        let text = self.order("seen").await?;
        let mut numbers = text.split(' ').map(str::parse);
        let mut next = || anyhow::Ok(numbers.next().context("too few numbers")??);
        Ok(Seen {
            requests: next()?,
            sent: next()?,
            ended: next()?,
        })
    }

    pub(crate) async fn wait_for(&self, what: &str, holds: impl Fn(Seen) -> bool) -> Result<()> {
        let platform = &self.host.platform;
        let deadline = platform.now() + PATIENCE;
        loop {
            let seen = self.seen().await?;
            if holds(seen) {
                return Ok(());
            }
            ensure!(platform.now() < deadline, "no sign of {what}: {seen:?}");
            platform.sleep(PAUSE).await;
        }
    }
}

fn patient_client(platform: &BoxedPlatform) -> Client {
    Client::new(platform.clone()).with_stall_timeout(PATIENCE)
}

/// Checks that `outcome` is an error of `kind`, which has `words` and shows no secret.
pub(crate) fn fails<T>(outcome: Result<T, Error>, kind: ErrorKind, words: &str) -> Result<Error> {
    let error =
        (outcome.err()).with_context(|| format!("a success, and not {kind:?} `{words}`"))?;
    let is_right = error.kind() == kind && error.to_string().contains(words);
    ensure!(is_right, "{error:?}, and not {kind:?} `{words}`");
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    for cause in causes {
        let text = format!("{cause} {cause:?}");
        ensure!(!text.contains(SECRET), "a secret is shown: {text}");
    }
    Ok(error)
}
