//! The protocols that backends share, with no I/O of their own.
//!
//! A client needs only `platform-core` and a backend. This crate is for those who write a backend.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

#[cfg(target_has_atomic = "ptr")]
pub mod hub;
mod keep_alive;
#[cfg(target_has_atomic = "ptr")]
pub mod substreams;
mod timer;
#[cfg(target_has_atomic = "ptr")]
pub mod webrtc;
pub mod websocket;

pub use timer::Timer;
