//! Runs [`platform_fuzz::websocket_encoder`] under libFuzzer.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| platform_fuzz::websocket_encoder(input));
