//! Runs the interoperability test natively: `interop ADDRESS`.

use anyhow::{Context, Result};
use backend_async_std::AsyncStdPlatform;

fn main() -> Result<()> {
    let address = std::env::args().nth(1).context("usage: interop ADDRESS")?;
    let report = |line: &str| println!("{line}");
    futures::executor::block_on(interop::check(
        AsyncStdPlatform::default(),
        &address,
        report,
    ))
}
