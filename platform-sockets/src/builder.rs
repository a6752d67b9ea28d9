//! Making a [`SocketPlatform`].

use std::fmt;

use platform_core::{Limits, Policy, Proxy, ProxyRules, Registry};

use crate::{RootsError, Runtime, SocketPlatform, Task, settings::Settings, tls::Tls};

/// Sets up a [`SocketPlatform`].
#[must_use]
pub struct Builder<R>(Settings<R>);

impl<R: Runtime> Builder<R> {
    /// Starts from the default limits, a policy that allows everything, and the system's roots.
    ///
    /// On Linux and other Unix those are the system's files, or `SSL_CERT_FILE` and `SSL_CERT_DIR`, read at the
    /// first dial that needs them. On Windows, macOS, iOS and Android the system's verifier judges a direct dial.
    /// Through a proxy, Windows and macOS use the roots that their store lists, and a phone lists none.
    pub fn new(runtime: R) -> Self {
        Self(Settings {
            runtime,
            limits: Limits::default(),
            policy: Policy::default(),
            proxies: ProxyRules::default(),
            tls: Tls::default(),
            registry: Registry::default(),
            spawner: None,
        })
    }

    /// Sets the limits of every dial that has none of its own.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.0.limits = limits;
        self
    }

    /// Sets what may be dialled.
    pub fn policy(mut self, policy: Policy) -> Self {
        self.0.policy = policy;
        self
    }

    /// Sends every dial through `proxy`, unless its options name another. No name of a peer is
    /// looked up here, nothing is dialled directly, and WebRTC and WebTransport are unsupported
    /// (rule 28).
    pub fn proxy(self, proxy: Proxy) -> Self {
        self.proxy_rules(proxy.into())
    }

    /// Like [`proxy`](Self::proxy), and in its place, with a proxy for each kind of dial and hosts that need
    /// none, as [`ProxyRules::from_env`] gives.
    pub fn proxy_rules(mut self, rules: ProxyRules) -> Self {
        self.0.proxies = rules;
        self
    }

    /// Also trusts every certificate in `pem` as a root. It must hold at least one, and none that
    /// cannot be read.
    pub fn add_roots_pem(mut self, pem: impl AsRef<[u8]>) -> Result<Self, RootsError> {
        self.0.tls.roots.add_pem(pem.as_ref())?;
        Ok(self)
    }

    /// Trusts only the roots that were added. Otherwise the system's count too.
    pub fn without_system_roots(mut self) -> Self {
        self.0.tls.roots.skip_system();
        self
    }

    /// Trusts Mozilla's roots, as of the build, in place of the system's. Added roots still count.
    #[cfg(feature = "bundled-roots")]
    pub fn bundled_roots(mut self) -> Self {
        self.0.tls.roots.add_bundled();
        self.without_system_roots()
    }

    /// Uses `config` for tls and wss, in place of any roots. A dial's pin and ALPN protocols
    /// replace its own. Its verifier is used as it is, through a proxy too, and an error does not tell
    /// the hash of a certificate that it has refused.
    #[cfg(feature = "rustls")]
    pub fn rustls_config(
        mut self,
        config: impl Into<std::sync::Arc<rustls::ClientConfig>>,
    ) -> Self {
        self.0.tls.config = Some(config.into());
        self
    }

    /// Gives the client's tasks and those of dropped streams, with their names, to `spawner` and not to the runtime.
    pub fn spawner(mut self, spawner: impl Fn(&str, Task) + Send + Sync + 'static) -> Self {
        self.0.spawner = Some(Box::new(spawner));
        self
    }

    /// Makes the platform.
    pub fn build(self) -> SocketPlatform<R> {
        SocketPlatform {
            settings: self.0.into(),
        }
    }
}

impl<R: Runtime> SocketPlatform<R> {
    /// A platform on `runtime` with the default settings. [`Builder::new`] gives others.
    pub fn new(runtime: R) -> Self {
        Builder::new(runtime).build()
    }

    /// Sets up a platform on a runtime that needs no handle.
    pub fn builder() -> Builder<R>
    where
        R: Default,
    {
        Builder::new(R::default())
    }
}

impl<R: Runtime + Default> Default for SocketPlatform<R> {
    fn default() -> Self {
        Self::builder().build()
    }
}

impl<R> fmt::Debug for Builder<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.describe("Builder", f)
    }
}
