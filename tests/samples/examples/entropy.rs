//! A module without wasm-bindgen, whose `getrandom` draws on the platform.
//!
//! Build it from tests/samples, for the flag in `.cargo/config.toml`.

#![cfg(target_family = "wasm")]
#![allow(unsafe_code, reason = "getrandom's hook is an unsafe function")]

use backend_wasm::WasmPlatform;
use platform_core::Entropy;

#[unsafe(no_mangle)]
unsafe fn __getrandom_v03_custom(start: *mut u8, length: usize) -> Result<(), getrandom::Error> {
    // SAFETY: getrandom lends this range for the call. It is zeroed as it may be uninitialised.
    let bytes = unsafe {
        start.write_bytes(0, length);
        std::slice::from_raw_parts_mut(start, length)
    };
    WasmPlatform::new().fill_random(bytes);
    Ok(())
}

fn fill(bytes: &mut [u8]) -> Result<(), getrandom02::Error> {
    WasmPlatform::new().fill_random(bytes);
    Ok(())
}
getrandom02::register_custom_getrandom!(fill);

backend_wasm::export! {
    fn key(version: String, length: u32) -> Result<Vec<u8>, &'static str> {
        let mut key = vec![0; length as usize];
        let filled = match version.as_str() {
            "0.2" => getrandom02::getrandom(&mut key).is_ok(),
            "0.3" => getrandom03::fill(&mut key).is_ok(),
            "0.4" => getrandom::fill(&mut key).is_ok(),
            _ => return Err("no such version"),
        };
        filled.then_some(key).ok_or("getrandom failed")
    }
}
