//! `cargo xtask size`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use super::{JS, esbuild};
use crate::{shell, tools};

const MODULE_BUDGET: u64 = 56 * 1024;
const HOST_BUDGET: u64 = 12 * 1024;

const OPTIMISED: &str = "minimal.wasm";

/// What rustc may use on this target, which `wasm-opt` must be told once the module is stripped.
const FEATURES: &str = "--enable-bulk-memory --enable-multivalue --enable-mutable-globals \
    --enable-nontrapping-float-to-int --enable-reference-types --enable-sign-ext";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Compare with this git revision, function by function
    #[arg(long, value_name = "REV")]
    base: Option<String>,
}

struct Sizes {
    /// The module as cargo built it, with the names of its functions.
    named: PathBuf,
    module: u64,
    host: u64,
}

pub(super) fn run(args: Args) -> Result<()> {
    tools::npm_install(JS)?;
    let work = work_dir();
    let base = args
        .base
        .map(|revision| measure_base(&revision, &work.join("base")))
        .transpose()?;
    let sizes = measure(
        &tools::build_wasm("wasm-minimal", "wasm")?,
        &shell::root(),
        &work,
    )?;

    let rows = [
        (
            "minimal module, after wasm-opt",
            sizes.module,
            MODULE_BUDGET,
            base.as_ref().map(|base| base.module),
        ),
        (
            "browser host, minified and gzipped",
            sizes.host,
            HOST_BUDGET,
            base.as_ref().map(|base| base.host),
        ),
    ];
    for (name, size, budget, before) in rows {
        let change =
            before.map(|before| format!(", {:+} from the base", size as i64 - before as i64));
        println!(
            "{name:<35} {size:>6} of {budget:>5} bytes{}",
            change.unwrap_or_default()
        );
    }
    if let Some(base) = base {
        println!("\nBy function, before wasm-opt:");
        shell::run(
            tools::twiggy()?
                .args(["diff", "-n", "40"])
                .arg(base.named)
                .arg(sizes.named),
        )?;
    }
    for (name, size, budget, _) in rows {
        ensure!(
            size <= budget,
            "the {name}, is {} bytes over its budget",
            size - budget
        );
    }
    Ok(())
}

pub(super) fn test() -> Result<()> {
    run(Args { base: None })?;
    let mut test = super::node_test("tests/wasm/minimal/minimal.test.js")?;
    shell::run(test.env("MINIMAL_WASM", work_dir().join(OPTIMISED)))
}

fn work_dir() -> PathBuf {
    shell::target_dir().join("size")
}

/// Measures `module` and the host in the checkout at `source`, and leaves its files in `work`.
fn measure(module: &Path, source: &Path, work: &Path) -> Result<Sizes> {
    fs::create_dir_all(work)?;
    let optimised = work.join(OPTIMISED);
    shell::run(
        tools::wasm_opt()?
            .args([
                "-Oz",
                "--converge",
                "--strip-debug",
                "--strip-producers",
                "--strip-target-features",
            ])
            .args(FEATURES.split_whitespace())
            .arg(module)
            .arg("-o")
            .arg(&optimised),
    )?;

    let bundle = output(esbuild("--minify")?.arg(source.join(JS).join("src/browser.ts")))?;
    fs::write(work.join("browser.js"), bundle)?;
    let gzipped = output(
        shell::command("gzip")
            .args(["-9", "-n", "-c"])
            .arg(work.join("browser.js")),
    )?;
    Ok(Sizes {
        named: module.to_owned(),
        module: fs::metadata(optimised)?.len(),
        host: gzipped.len() as u64,
    })
}

fn measure_base(revision: &str, work: &Path) -> Result<Sizes> {
    let (source, target) = (work.join("source"), work.join("target"));
    tools::extract_revision(revision, &source)?;
    shell::run(
        tools::wasm_cargo("build --package wasm-minimal --profile wasm")?
            .current_dir(&source)
            .env("CARGO_TARGET_DIR", &target),
    )
    .with_context(|| format!("cannot build the minimal module of `{revision}`"))?;
    measure(
        &target.join("wasm32-unknown-unknown/wasm/wasm_minimal.wasm"),
        &source,
        work,
    )
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command
        .output()
        .with_context(|| format!("cannot start {command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(output.stdout)
}
