//! The module that `bench.js` times.

use anyhow::{Result, ensure};
use backend_wasm::WasmPlatform;
use platform_http::{Client, http::Request};

use crate::{Client as _, Load, Ours};

backend_wasm::import! {
    from "bench";
    fn started();
}

backend_wasm::export! {
    async fn transfer(address: String, work: String, size: u32, count: u32) -> Result<(), String> {
        let outcome = run(&address, &work, size as usize, count as usize).await;
        outcome.map_err(|error| format!("{error:#}"))
    }

    async fn requests(url: String, size: u32, count: u32) -> Result<(), String> {
        get(&url, size as usize, count).await.map_err(|error| format!("{error:#}"))
    }
}

async fn run(address: &str, work: &str, size: usize, count: usize) -> Result<()> {
    let load = Load::new(work.parse()?, size, count);
    let mut client = Ours::dial(&WasmPlatform::new(), &address.parse()?).await?;
    load.announce(&mut client).await?;
    started();
    load.run(&mut client).await?;
    // The WebRTC server never ends its half, so a dropped stream would linger and hold up the shutdown.
    client.abort();
    Ok(())
}

async fn get(url: &str, size: usize, count: u32) -> Result<()> {
    let client = Client::new(WasmPlatform::new());
    started();
    for _ in 0..count {
        let request = Request::get(url).body(String::new())?;
        let (mut body, mut length) = (client.send(request).await?.into_body(), 0);
        while let Some(chunk) = body.chunk().await? {
            length += chunk.len();
        }
        ensure!(length == size, "a body of the wrong length");
    }
    Ok(())
}
