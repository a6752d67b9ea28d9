//! The clients that are compared, each used in its best ordinary way.

mod bare;
mod channel;
mod rivals;
mod smoldot;

use std::sync::Arc;

use adapter_smoldot::SmoldotPlatform;
use anyhow::{Result, bail};
use backend_async_std::AsyncStdPlatform;
use backend_tokio::{Builder, Tokio, TokioPlatform};
use bench::{Client, Ours};
use platform_core::{Address, DialOptions, Network, Transport};
use rustls::crypto::CryptoProvider;
use smoldot_light::platform::DefaultPlatform;

/// Something to do with connections, whichever client makes them.
pub(crate) trait Job {
    type Output;

    async fn run<C: Client>(self, dial: impl AsyncFn() -> Result<C>) -> Result<Self::Output>;
}

/// Both sides of every comparison use the provider that the backends default to.
#[allow(deprecated, reason = "see above")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

pub(crate) struct Clients {
    async_std: AsyncStdPlatform,
    pub(crate) on_tokio: TokioPlatform,
    pub(crate) tokio: tokio::runtime::Runtime,
    smoldot: Arc<DefaultPlatform>,
    tls: futures_rustls::TlsConnector,
}

impl Clients {
    pub(crate) fn new(certificate: &str) -> Result<Self> {
        let builder = AsyncStdPlatform::builder().without_system_roots();
        let mut tokio = tokio::runtime::Builder::new_current_thread();
        let tokio = tokio.enable_all().build()?;
        let on_tokio = Builder::new(Tokio::from(tokio.handle().clone())).without_system_roots();
        Ok(Self {
            async_std: builder.add_roots_pem(certificate)?.build(),
            on_tokio: on_tokio.add_roots_pem(certificate)?.build(),
            tokio,
            smoldot: DefaultPlatform::new("bench".into(), "0".into()),
            tls: bare::connector(certificate)?,
        })
    }

    fn within_tokio<J: Job, C: Client>(
        &self,
        job: J,
        dial: impl AsyncFn() -> Result<C>,
    ) -> Result<J::Output> {
        self.tokio.block_on(job.run(dial))
    }

    /// Runs `job` on the calling thread, on the client's own runtime.
    pub(crate) fn run<J: Job>(&self, client: &str, address: &Address, job: J) -> Result<J::Output> {
        use async_std::task::block_on;

        let port = address.port();
        match (client, address.transport()) {
            ("ours", _) => block_on(job.run(async || Ours::dial(&self.async_std, address).await)),
            ("ours on tokio", _) => {
                self.within_tokio(job, async || Ours::dial(&self.on_tokio, address).await)
            }
            ("ours, messages", _) => self.within_tokio(job, async || {
                Ok(self
                    .on_tokio
                    .connect_messages(address, DialOptions::default())
                    .await?)
            }),
            ("bare tokio", _) => self.within_tokio(job, async || bare::tokio(port).await),
            ("fastwebsockets", _) => {
                self.within_tokio(job, async || rivals::fastwebsockets(port).await)
            }
            ("tokio-websockets", _) => {
                self.within_tokio(job, async || rivals::tokio_websockets(port).await)
            }
            ("tokio-tungstenite", _) => {
                self.within_tokio(job, async || rivals::tokio_tungstenite(port).await)
            }
            ("wtransport", _) => self.within_tokio(job, async || rivals::wtransport(address).await),
            ("bare", Transport::Tcp) => block_on(job.run(async || bare::tcp(port).await)),
            ("bare", Transport::WebSocket) => block_on(job.run(async || bare::ws(port).await)),
            ("bare", Transport::SecureWebSocket) => {
                block_on(job.run(async || bare::wss(&self.tls, port).await))
            }
            ("bare", Transport::WebRtcDirect) => {
                block_on(job.run(async || channel::Channel::dial(address).await))
            }
            ("DefaultPlatform", _) => {
                block_on(job.run(async || smoldot::dial(&self.smoldot, address).await))
            }
            ("adapter", _) => {
                let platform = SmoldotPlatform::new(self.async_std.clone());
                block_on(job.run(async || smoldot::dial(&platform, address).await))
            }
            _ => bail!("no client `{client}` dials {address}"),
        }
    }
}
