//! A client in message mode, against servers that are not ours: `cargo xtask test autobahn`.

mod autobahn;
mod json_rpc;
#[cfg(target_family = "wasm")]
mod wasm;

use anyhow::{Result, bail};
use platform_core::{Clock, Network};

/// Does `job`, which is `autobahn` or `json-rpc`, against the server at `url`.
pub async fn run(platform: impl Network + Clock, job: &str, url: &str) -> Result<()> {
    match job {
        "autobahn" => autobahn::run(&platform, url).await,
        "json-rpc" => json_rpc::run(&platform, url).await,
        _ => bail!("the job must be autobahn or json-rpc"),
    }
}

/// Keeps the guide's code compiling.
#[cfg(doctest)]
#[doc = include_str!("../../../../docs/websocket.md")]
struct Guide;
