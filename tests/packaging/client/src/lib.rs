//! A small client, and its entry point as a wasm module.

use std::error::Error;

use backend_wasm::WasmPlatform;
use platform_core::{DialOptions, Platform, prelude::*};

/// Sends `text` to an echo server, and returns what comes back.
pub async fn ask(
    platform: &impl Platform,
    address: &str,
    text: &str,
) -> Result<String, Box<dyn Error>> {
    let connect = platform.connect_stream(&address.parse()?, DialOptions::default());
    let mut stream = connect.await?;
    stream.send_from(&mut text.as_bytes()).await?;
    let reply = stream.fill(text.len()).await?.ok_or("there was no reply")?;
    let reply = String::from_utf8(reply.to_vec())?;
    stream.close().await?;
    Ok(reply)
}

backend_wasm::export! {
    async fn request(address: String, text: String) -> Result<String, Box<dyn Error>> {
        ask(&WasmPlatform::new(), &address, &text).await
    }
}
