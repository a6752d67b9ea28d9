//! Values that cross the boundary, and ways to die.

use std::cell::RefCell;

use backend_wasm::{BufferError, HostBuffer, WasmPlatform};
use platform_core::prelude::*;

thread_local! {
    static KEPT: RefCell<Option<HostBuffer>> = const { RefCell::new(None) };
}

struct Reporter;

impl log::Log for Reporter {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        crate::report(&record.args().to_string());
    }

    fn flush(&self) {}
}

backend_wasm::export! {
    fn echo_bytes(bytes: Vec<u8>) -> Vec<u8> {
        bytes
    }

    fn join(first: String, second: String) -> String {
        first + &second
    }

    fn subtract(from: u32, amount: i32) -> Result<u32, &'static str> {
        from.checked_sub_signed(amount).ok_or("out of range")
    }

    fn negate_if(number: f64, negate: bool) -> f64 {
        if negate { -number } else { number }
    }

    #[allow(clippy::too_many_arguments, reason = "the most that an export can take")]
    fn last_of_sixteen(
        _a: bool, _b: bool, _c: bool, _d: bool, _e: bool, _f: bool, _g: bool, _h: bool,
        _i: bool, _j: bool, _k: bool, _l: bool, _m: bool, _n: bool, _o: bool, last: String,
    ) -> String {
        last
    }

    fn call_report(event: String) {
        crate::report(&event);
    }

    fn call_mixed(bytes: Vec<u8>, text: String) -> u32 {
        crate::mixed(u32::MAX, &bytes, -1, &text)
    }

    /// An argument may have the name of its function.
    fn call_flip(call_flip: bool) -> bool {
        crate::flip(call_flip)
    }

    #[cfg(false)]
    fn left_out(value: NoSuchType) {}

    fn keep(buffer: HostBuffer) -> Result<u32, BufferError> {
        let size = buffer.size()?;
        KEPT.set(Some(buffer));
        Ok(size as u32)
    }

    /// The argument is there to be mistaken for the kept buffer.
    fn read_kept(_other: HostBuffer) -> Result<Vec<u8>, BufferError> {
        KEPT.with_borrow(|kept| kept.as_ref().expect("`keep` comes first").to_vec())
    }

    fn pointer_of(bytes: Vec<u8>) -> u32 {
        bytes.as_ptr().addr() as u32
    }

    /// Takes up address space without touching it.
    fn occupy(bytes: u32) {
        std::mem::forget(std::hint::black_box(Vec::<u8>::with_capacity(bytes as usize)));
    }

    fn random(length: u32) -> Vec<u8> {
        let mut bytes = vec![0; length as usize];
        WasmPlatform::new().fill_random(&mut bytes);
        bytes
    }

    fn log_at_each_level(message: String) {
        for level in log::Level::iter() {
            log::log!(target: "probe", level, "{message}");
        }
    }

    fn set_logger() -> bool {
        let is_set = log::set_logger(&Reporter).is_ok();
        log::set_max_level(log::LevelFilter::Error);
        is_set
    }

    fn panic_now(message: String) {
        panic!("{message}");
    }

    fn trap() {
        std::process::abort();
    }
}
