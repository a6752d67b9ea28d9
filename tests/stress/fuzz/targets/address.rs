//! Runs [`platform_fuzz::address`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| platform_fuzz::address(input));
