//! The clients that are compared, each used in its best ordinary way.

mod bare;
mod rivals;
mod smoldot;

use std::sync::Arc;

use adapter_smoldot::SmoldotPlatform;
use anyhow::{Result, bail};
use backend_async_std::AsyncStdPlatform;
use backend_tokio::{Builder, Tokio, TokioPlatform};
use bench::{Client, Ours};
use platform_core::{Address, DialOptions, Network};
use rustls::crypto::CryptoProvider;
use smoldot_light::platform::DefaultPlatform;

/// Something to do with connections, whichever client makes them.
pub(crate) trait Job {
    async fn run<C: Client>(self, dial: impl AsyncFn() -> Result<C>) -> Result<()>;
}

/// Both sides of every comparison use the provider that the backends default to.
#[allow(deprecated, reason = "see above")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

pub(crate) struct Clients {
    async_std: AsyncStdPlatform,
    on_tokio: TokioPlatform,
    tokio: tokio::runtime::Runtime,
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

    /// Runs `job` on the calling thread, on the client's own runtime.
    pub(crate) fn run(&self, client: &str, address: &Address, job: impl Job) -> Result<()> {
        use async_std::task::block_on;

        let (tokio, port) = (&self.tokio, address.port());
        match client {
            "ours" => tokio.block_on(job.run(async || Ours::dial(&self.on_tokio, address).await)),
            "ours, messages" => tokio.block_on(job.run(async || {
                let dial = self
                    .on_tokio
                    .connect_messages(address, DialOptions::default());
                Ok(dial.await?)
            })),
            "ours on async-std" => {
                block_on(job.run(async || Ours::dial(&self.async_std, address).await))
            }
            "adapter-smoldot" => {
                let platform = SmoldotPlatform::new(self.async_std.clone());
                block_on(job.run(async || smoldot::dial(&platform, address).await))
            }
            "smoldot" => block_on(job.run(async || smoldot::dial(&self.smoldot, address).await)),
            "tokio" => tokio.block_on(job.run(async || bare::tokio(port).await)),
            "async-std" => block_on(job.run(async || bare::tcp(port).await)),
            "async-tungstenite" => block_on(job.run(async || bare::wss(&self.tls, port).await)),
            "fastwebsockets" => {
                tokio.block_on(job.run(async || rivals::fastwebsockets(port).await))
            }
            "tokio-websockets" => {
                tokio.block_on(job.run(async || rivals::tokio_websockets(port).await))
            }
            "tokio-tungstenite" => {
                tokio.block_on(job.run(async || rivals::tokio_tungstenite(port).await))
            }
            "wtransport" => tokio.block_on(job.run(async || rivals::wtransport(address).await)),
            _ => bail!("no such client"),
        }
    }
}
