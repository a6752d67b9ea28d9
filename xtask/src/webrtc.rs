//! The `webrtc` stage: the native tests of WebRTC and WebTransport, less the conformance suite.

use anyhow::Result;

use crate::shell::{self, cargo};

/// The same features as the conformance stage turns on, so that both use one build.
const FEATURES: &str = "--features backend-async-std/webrtc,backend-tokio/webrtc,platform-examples/webrtc,\
    backend-async-std/webtransport,backend-tokio/webtransport,platform-examples/webtransport";

pub(crate) fn test() -> Result<()> {
    shell::run(&mut cargo(&format!("build {FEATURES} --examples")))?;
    // Most of these tests spend their time waiting, so more threads than cores is faster.
    shell::run(&mut cargo(&format!(
        "test {FEATURES} --lib --test webrtc --test broken_connections --test dial -- --test-threads=8"
    )))?;
    shell::run(&mut cargo(&format!("run {FEATURES} --example tour")))
}
