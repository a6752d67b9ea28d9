//! The `clients` stage: tokio code in the simulator that needs a build of its own.

use anyhow::Result;

use crate::shell::{self, cargo};

pub(crate) fn test() -> Result<()> {
    let mut alloy = cargo("test --manifest-path tests/alloy/Cargo.toml --target-dir");
    shell::run(alloy.arg(shell::target_dir()))?;

    // Other flags would have cargo build everything again, so they get a folder of their own.
    let mut seeded = cargo("test --package backend-sim --features tokio --test tokio --target-dir");
    seeded.arg(shell::target_dir().join("tokio-unstable"));
    shell::run(seeded.env("RUSTFLAGS", "--cfg tokio_unstable"))
}
