//! Runs a check natively, or serves JSON-RPC.

mod dnsaddr;

use std::{fs, path::PathBuf};

use anyhow::Result;
use backend_async_std::{AsyncStdPlatform, Builder};
use backend_tokio::Tokio;
use clap::Parser;
use platform_core::Proxy;
use platform_sockets::{Runtime, SocketPlatform};

#[derive(Parser)]
struct Args {
    /// Use backend-tokio. Without this, no tokio runtime is started.
    #[arg(long)]
    tokio: bool,
    /// A PEM file of roots to trust.
    #[arg(long)]
    trust: Option<PathBuf>,
    /// The URL of a proxy.
    #[arg(long)]
    proxy: Option<Proxy>,
    /// The check and its arguments, `dnsaddr ADDRESS`, or `serve`.
    words: Vec<String>,
}

impl Args {
    fn platform<R: Runtime>(&self, mut builder: Builder<R>) -> Result<SocketPlatform<R>> {
        if let Some(file) = &self.trust {
            builder = builder.add_roots_pem(fs::read(file)?)?;
        }
        if let Some(proxy) = &self.proxy {
            builder = builder.proxy(proxy.clone());
        }
        Ok(builder.build())
    }
}

fn main() -> Result<()> {
    let (args, say) = (Args::parse(), |line: &str| println!("{line}"));
    if !args.tokio {
        let platform = args.platform(AsyncStdPlatform::builder())?;
        return futures::executor::block_on(adapter_checks::run(platform, &args.words, say));
    }
    tokio::runtime::Runtime::new()?.block_on(async {
        let platform = args.platform(Builder::new(Tokio::current()?))?;
        match &args.words[..] {
            [job] if job == "serve" => {
                let (address, server) = adapter_checks::rpc_server::start().await?;
                println!("Listening on {address}");
                server.stopped().await;
                Ok(())
            }
            [job, address] if job == "dnsaddr" => dnsaddr::run(platform, address).await,
            words => adapter_checks::run(platform, words, say).await,
        }
    })
}
