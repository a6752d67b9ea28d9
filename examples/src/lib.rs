//! Client code that is written once against the traits, and runs natively and in wasm.

pub mod netcat;
