//! A crate without std. If a dependency links std, its panic handler clashes with this one.

#![no_std]

pub use platform_core::*;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {}
}
