//! Runs [`platform_fuzz::frames`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| platform_fuzz::frames(input));
