//! Runs the client natively: `websocket-client JOB URL`.

use anyhow::{Result, bail};
use backend_async_std::AsyncStdPlatform;

fn main() -> Result<()> {
    let [_, job, url] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: websocket-client JOB URL");
    };
    futures::executor::block_on(websocket_client::run(AsyncStdPlatform::default(), job, url))
}
