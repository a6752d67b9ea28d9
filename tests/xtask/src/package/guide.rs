//! The guide's code is the code that was run.

use anyhow::{Context, Result, ensure};

use super::read;

pub(super) const GUIDE: &str = "docs/installing.md";

/// The files that the guide's Rust and JavaScript blocks are parts of, in the guide's order.
const SOURCES: [(&str, &str); 3] = [
    ("rust", "examples/ping.rs"),
    ("rust", "tests/packaging/bindgen/src/lib.rs"),
    ("js", "tests/packaging/client/app/bindgen/start-app.js"),
];

pub(super) fn check_quotations() -> Result<()> {
    let guide = read(GUIDE)?;
    let mut rest = guide.as_str();
    for (language, source) in SOURCES {
        let block;
        (block, rest) = rest
            .split_once(&format!("```{language}\n"))
            .and_then(|(_, rest)| rest.split_once("```"))
            .with_context(|| format!("{GUIDE} has no block for {source}"))?;
        ensure!(
            read(source)?.contains(block),
            "a {language} block of {GUIDE} is not in {source}"
        );
    }
    Ok(())
}
