//! The guide's code is the code that was run.

use anyhow::{Context, Result, ensure};

use super::read;

pub(super) const GUIDE: &str = "docs/installing.md";

/// A language, and the file that the next block in that language is a part of.
type Quotation = (&'static str, &'static str);

/// Each page, with its quotations in order.
const PAGES: [(&str, &[Quotation]); 3] = [
    (
        GUIDE,
        &[
            ("rust", "examples/ping.rs"),
            ("rust", "tests/samples/examples/entropy.rs"),
            ("toml", "tests/samples/.cargo/config.toml"),
            ("rust", "tests/samples/examples/entropy.rs"),
        ],
    ),
    (
        "docs/wasm-bindgen.md",
        &[
            ("rust", "tests/packaging/bindgen/src/lib.rs"),
            (
                "js",
                "tests/packaging/client/app/bindgen/bundler/start-app.js",
            ),
            ("js", "tests/packaging/client/app/bindgen/web/start-app.js"),
        ],
    ),
    (
        "docs/browsers.md",
        &[
            ("js", "tests/packaging/client/app/relay-page.ts"),
            ("js", "tests/packaging/client/app/relay-worker.ts"),
            ("json", "tests/wasm/hosts/life/extension/manifest.json"),
        ],
    ),
];

pub(super) fn check_quotations() -> Result<()> {
    for (page, quotations) in PAGES {
        let text = read(page)?;
        let mut rest = text.as_str();
        for (language, source) in quotations {
            let block;
            (block, rest) = rest
                .split_once(&format!("```{language}\n"))
                .and_then(|(_, rest)| rest.split_once("```"))
                .with_context(|| format!("{page} has no block for {source}"))?;
            ensure!(
                read(source)?.contains(block),
                "a {language} block of {page} is not in {source}"
            );
        }
    }
    Ok(())
}
