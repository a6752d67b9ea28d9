//! Each feature of each library builds alone, and is in the guide.

use std::fs;

use anyhow::{Result, ensure};

use super::{artifacts::Unpacked, read};
use crate::shell;

const GUIDE: &str = "docs/start.md";

pub(super) fn check(crates: &[Unpacked]) -> Result<()> {
    let guide = read(GUIDE)?;
    let mut checked = 0;
    for Unpacked { name, folder } in crates {
        let manifest = fs::read_to_string(folder.join("Cargo.toml"))?;
        for feature in features(&manifest) {
            let describes = |row: &str| {
                row.starts_with(&format!("| `{feature}`")) && row.contains(&format!("`{name}`"))
            };
            ensure!(
                guide.lines().any(describes),
                "{GUIDE} has no row for the feature {feature} of {name}"
            );
            // In the checkout, where cargo can tell that nothing has changed.
            shell::run(&mut shell::cargo(&format!(
                "check --quiet -p {name} --no-default-features --features {feature}"
            )))?;
            checked += 1;
        }
    }
    ensure!(checked > 0, "no manifest has a [features] table");
    Ok(())
}

/// The features in a manifest that `cargo package` wrote, whose layout is regular.
fn features(manifest: &str) -> impl Iterator<Item = &str> {
    manifest
        .lines()
        .skip_while(|line| *line != "[features]")
        .take_while(|line| !line.is_empty())
        .filter_map(|line| Some(line.split_once(" = ")?.0))
        .filter(|feature| *feature != "default")
}
