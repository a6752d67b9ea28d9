//! The clients that are compared, each used in its best ordinary way.

mod bare;
mod channel;
mod smoldot;

use std::sync::Arc;

use adapter_smoldot::SmoldotPlatform;
use anyhow::{Result, bail};
use backend_async_std::AsyncStdPlatform;
use backend_tokio::{Tokio, TokioPlatform};
use bench::{Client, Ours};
use platform_core::{Address, Transport};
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
    tokio: tokio::runtime::Runtime,
    smoldot: Arc<DefaultPlatform>,
    tls: futures_rustls::TlsConnector,
}

impl Clients {
    pub(crate) fn new(certificate: &str) -> Result<Self> {
        let builder = AsyncStdPlatform::builder().without_system_roots();
        let mut tokio = tokio::runtime::Builder::new_current_thread();
        Ok(Self {
            async_std: builder.add_roots_pem(certificate)?.build(),
            tokio: tokio.enable_all().build()?,
            smoldot: DefaultPlatform::new("bench".into(), "0".into()),
            tls: bare::connector(certificate)?,
        })
    }

    /// Runs `job` on the calling thread, on the client's own runtime.
    pub(crate) fn run<J: Job>(&self, client: &str, address: &Address, job: J) -> Result<J::Output> {
        use async_std::task::block_on;

        let port = address.port();
        match (client, address.transport()) {
            ("ours", _) => block_on(job.run(async || Ours::dial(&self.async_std, address).await)),
            ("ours on tokio", _) => {
                let platform = TokioPlatform::new(Tokio::from(self.tokio.handle().clone()));
                let dial = async || Ours::dial(&platform, address).await;
                self.tokio.block_on(job.run(dial))
            }
            ("bare tokio", Transport::Tcp) => self
                .tokio
                .block_on(job.run(async || bare::tokio(port).await)),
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
