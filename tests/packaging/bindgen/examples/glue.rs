//! The `wasm-bindgen` command, with the options that wasm-pack passes to it.
//!
//! That tool must have the version of the module's wasm-bindgen. This is the library inside it,
//! which Cargo.lock keeps in step, without the test server that makes the tool slow to build.

use std::{env, path::PathBuf};

use anyhow::{Result, bail};
use clap::Parser;
use wasm_bindgen_cli_support::Bindgen;

#[derive(Parser)]
struct Args {
    module: PathBuf,
    #[arg(long)]
    target: String,
    #[arg(long)]
    out_dir: PathBuf,
    #[arg(long)]
    out_name: String,
    #[arg(long)]
    typescript: bool,
    #[arg(long)]
    debug: bool,
}

fn main() -> Result<()> {
    if env::args().any(|argument| argument == "--version") {
        println!("wasm-bindgen {}", wasm_bindgen_shared::version());
        return Ok(());
    }
    let args = Args::parse();
    let mut bindgen = Bindgen::new();
    match args.target.as_str() {
        "web" => bindgen.web(true)?,
        "bundler" => bindgen.bundler(true)?,
        "nodejs" => bindgen.nodejs(true)?,
        other => bail!("unknown target {other}"),
    };
    bindgen
        .input_path(args.module)
        .omit_default_module_path(false)
        .typescript(args.typescript)
        .debug(args.debug)
        .out_name(&args.out_name)
        .generate(args.out_dir)
}
