//! The conformance suite as a wasm module, for JavaScript runtimes and browsers.
