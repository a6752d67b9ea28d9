//! Runs the client natively: `websocket JOB URL`.

use anyhow::{Result, bail};
use backend_async_std::AsyncStdPlatform;

pub(crate) fn main() -> Result<()> {
    let [_, job, url] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: websocket JOB URL");
    };
    futures::executor::block_on(crate::run(AsyncStdPlatform::default(), job, url))
}
