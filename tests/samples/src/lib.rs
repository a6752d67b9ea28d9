//! The samples of the README and the guides, as `build.rs` finds them. CONTRIBUTING.md has the rules.

#![allow(
    unused,
    missing_docs,
    clippy::all,
    reason = "a sample stops once it has made its point"
)]

include!(concat!(env!("OUT_DIR"), "/index.rs"));

#[cfg(test)]
fn quotes(source: &str, code: &str) {
    let path = format!("{}/../../{source}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).expect(source);
    let is_quoted = text.replace("\r\n", "\n").contains(code);
    assert!(is_quoted, "{source} does not contain this block:\n{code}");
}
