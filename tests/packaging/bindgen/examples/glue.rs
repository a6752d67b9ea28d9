//! `glue MODULE FOLDER` does what `wasm-bindgen --target bundler --out-name app` does.
//!
//! That tool must have the version of the module's wasm-bindgen. This is the library inside it,
//! which Cargo.lock keeps in step.

use std::env;

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let [module, folder] = arguments.as_slice() else {
        bail!("usage: glue MODULE FOLDER");
    };
    Bindgen::new()
        .input_path(module)
        .bundler(true)?
        .typescript(true)
        .out_name("app")
        .generate(folder)
}
