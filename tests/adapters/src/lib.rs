//! Clients on the adapters, against servers that are not ours: `cargo xtask test adapters`.

mod http;
mod rpc;
#[cfg(not(target_family = "wasm"))]
pub mod rpc_server;
pub mod swarm;
#[cfg(target_family = "wasm")]
mod wasm;

use anyhow::{Result, bail};
use platform_core::Platform;

/// Runs the check that `words` name. `say` prints a line for the test to read.
pub async fn run(platform: impl Platform, words: &[String], say: impl Fn(&str)) -> Result<()> {
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    match words[..] {
        ["rpc", url] => rpc::run(platform, url, &say).await?,
        ["http1", url] => http::one_connection(platform, url).await?,
        #[cfg(not(target_family = "wasm"))]
        ["pool", url, version] => http::pool(platform, url, version).await?,
        ["swarm", ref addresses @ ..] => swarm::run(platform, addresses, &say).await?,
        _ => bail!("no such check: {words:?}"),
    }
    say("passed");
    Ok(())
}
