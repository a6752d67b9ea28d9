//! The protocols that backends share, with no I/O of their own.
//!
//! A client needs only `platform-core` and a backend. This crate is for those who write a backend.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod timer;

pub use timer::Timer;
