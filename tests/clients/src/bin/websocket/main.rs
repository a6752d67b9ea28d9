//! A client in message mode, against servers that are not ours: `cargo xtask test autobahn`.

#![cfg_attr(target_family = "wasm", no_main)]

mod autobahn;
mod json_rpc;
#[cfg(not(target_family = "wasm"))]
mod native;
#[cfg(target_family = "wasm")]
mod wasm;

use anyhow::{Result, bail};
use platform_core::{Clock, Network};

/// Does `job`, which is `autobahn` or `json-rpc`, against the server at `url`.
async fn run(platform: impl Network + Clock, job: &str, url: &str) -> Result<()> {
    match job {
        "autobahn" => autobahn::run(&platform, url).await,
        "json-rpc" => json_rpc::run(&platform, url).await,
        _ => bail!("the job must be autobahn or json-rpc"),
    }
}

#[cfg(not(target_family = "wasm"))]
fn main() -> anyhow::Result<()> {
    native::main()
}
