//! Runs the client natively: `interop ADDRESS STEP,STEP…`.

use anyhow::{Result, bail};
use backend_async_std::AsyncStdPlatform;

pub(crate) fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [address, steps] = &arguments[..] else {
        bail!("usage: interop ADDRESS STEP,STEP…");
    };
    let (platform, report) = (AsyncStdPlatform::default(), |line: &str| println!("{line}"));
    futures::executor::block_on(clients::check(platform, address, steps, report))
}
