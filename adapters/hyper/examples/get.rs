//! Fetches a URL. The status goes to standard error, and the body to standard output.
//!
//! ```sh
//! cargo run -p adapter-hyper --example get -- https://node.example/blocks/tip/height
//! ```

use std::io::{self, Write};

use adapter_hyper::{Connector, Executor};
use anyhow::{Context, Result, ensure};
use backend_async_std::AsyncStdPlatform;
use http_body_util::BodyExt;
use hyper_util::client::legacy::Client;

fn main() -> Result<()> {
    let url = std::env::args().nth(1).filter(|url| url.contains("://"));
    let url = url.context("usage: get URL, which begins with http:// or https://")?;
    let platform = AsyncStdPlatform::default();
    let executor = Executor::new(platform.clone());
    let client = Client::builder(executor).build::<_, String>(Connector::new(platform));
    futures::executor::block_on(async {
        let (head, mut body) = client.get(url.parse()?).await?.into_parts();
        eprintln!("{:?} {}", head.version, head.status);
        while let Some(frame) = body.frame().await {
            io::stdout().write_all(&frame?.into_data().unwrap_or_default())?;
        }
        io::stdout().flush()?;
        ensure!(head.status.as_u16() < 400, "the server refused");
        Ok(())
    })
}
