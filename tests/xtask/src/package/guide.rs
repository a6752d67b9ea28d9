//! The guide's code is the code that was run.

use anyhow::{Context, Result, ensure};

use super::read;

pub(super) const GUIDE: &str = "docs/installing.md";

/// The file that the guide's block in each language is a part of.
const SOURCES: [(&str, &str); 2] = [
    ("rust", "tests/package-bindgen/src/lib.rs"),
    ("js", "tests/package/app/bindgen/start-app.js"),
];

pub(super) fn check_quotations() -> Result<()> {
    let guide = read(GUIDE)?;
    for (language, source) in SOURCES {
        let block = guide
            .split_once(&format!("```{language}\n"))
            .and_then(|(_, rest)| rest.split("```").next())
            .with_context(|| format!("{GUIDE} has no {language} block"))?;
        ensure!(
            read(source)?.contains(block),
            "the {language} block of {GUIDE} is not in {source}"
        );
    }
    Ok(())
}
