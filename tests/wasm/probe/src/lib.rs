//! A module that the tests in `backend-wasm/js/test` drive step by step.

// Also shows that an embedder needs none.
#![forbid(unsafe_code)]

mod boundary;
mod later;
mod slots;
mod tasks;

backend_wasm::import! {
    from "probe";
    fn report(event: &str);
    fn mixed(first: u32, bytes: &[u8], second: i32, text: &str) -> u32;
    fn wide(number: i64) -> u64;
    /// An argument may have the name of its function, and the `r#` is not part of that name.
    fn r#flip(flip: bool) -> bool;
}
