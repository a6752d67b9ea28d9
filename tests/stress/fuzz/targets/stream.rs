//! Runs [`platform_fuzz::stream`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| platform_fuzz::stream(input));
