//! Client code that is written once against the traits, and runs natively and in wasm.

pub mod netcat;

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../docs/reaching-peers.md")]
struct ReachingPeers;
