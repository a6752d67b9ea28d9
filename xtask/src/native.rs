//! The `native` and `defaults` stages: the crates' own tests.

use anyhow::Result;

use crate::{
    conformance,
    shell::{self, cargo},
    tools::{self, workspace},
};

/// Every test of every crate, with all features.
pub(crate) fn test() -> Result<()> {
    // One command for all, so that every core has a crate to compile.
    shell::run(&mut workspace::cargo("test", "--no-run"))?;
    // Most of these tests spend their time waiting, so more threads than cores is faster.
    let mut tests = workspace::cargo("test", "--no-fail-fast -- --test-threads=8");
    tests.env("DIAL_EXAMPLE", tools::example("dial")?);
    conformance::with_tables(&mut tests)?;
    shell::run(&mut shell::command(tools::example("tour")?))
}

/// A backend without WebRTC and WebTransport must refuse them, and do all the rest. This is the
/// build of a plain `cargo test`, and the only native one besides the workspace's.
pub(crate) fn test_default_features() -> Result<()> {
    let mut suite = cargo(&format!("test {}", conformance::SUITE));
    conformance::with_tables(&mut suite)?;
    shell::run(&mut cargo("run --example tour"))
}
