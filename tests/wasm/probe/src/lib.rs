//! A module that the tests in `backend-wasm/js/test` drive step by step.

// Also shows that an embedder needs none.
#![forbid(unsafe_code)]

mod boundary;
mod slots;
mod tasks;

backend_wasm::import! {
    from "probe";
    fn report(event: &str);
    fn mixed(first: u32, bytes: &[u8], second: i32, text: &str) -> u32;
    /// An argument may have the name of its function, and the `r#` is not part of that name.
    fn r#flip(flip: bool) -> bool;
}
