//! The wasm guest and its JavaScript host: their commands, and their test stage.

mod browser;
mod dial;
mod page;
mod size;

use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::{
    shell,
    tools::{self, node_test},
};

pub(crate) const JS: &str = "backend-wasm/js";

#[derive(clap::Subcommand)]
pub(crate) enum Task {
    /// The dial example, through wasm in a JavaScript runtime.
    DialWasm(dial::Args),
    /// Report the sizes of a minimal module and of the browser host, and check their budgets.
    Size(size::Args),
    /// Serve the example page, with a peer for it to dial.
    Web(page::Args),
}

pub(crate) fn run(task: Task) -> Result<ExitCode> {
    match task {
        Task::DialWasm(args) => return dial::run(args),
        Task::Size(args) => size::run(args)?,
        Task::Web(args) => page::serve(args)?,
    }
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn test() -> Result<()> {
    tools::build_js_host()?;
    shell::run(&mut tools::npm(JS, "run --silent check-examples")?)?;
    shell::run(&mut tools::npm(JS, "run --silent lint")?)?;
    shell::run(&mut tools::wasm_cargo(
        "clippy -p backend-wasm -p wasm-minimal -p wasm-probe -p example-web -p bench -p clients \
         -p platform-examples --lib --bins --example dial_wasm -- -D warnings",
    )?)?;
    // From its folder, for getrandom's flag.
    let mut samples = tools::wasm_cargo("clippy --lib --examples -- -D warnings")?;
    shell::run(samples.current_dir(shell::root().join("tests/samples")))?;
    shell::run(&mut tools::wasm_cargo(
        "clippy -p package-bindgen -- -D warnings",
    )?)?;

    // With the overflow checks of the dev profile, which a lying host must not set off.
    let probe = tools::build_wasm("wasm-probe", "dev")?;
    shell::run(node_test("backend-wasm/js/test/*.test.js")?.env("PROBE_WASM", &probe))?;
    browser::test(&probe, || {
        dial::test()?;
        page::test()?;
        size::test()
    })
}

/// The bundler, in the root of the checkout.
pub(crate) fn esbuild(arguments: &str) -> Result<Command> {
    let mut esbuild = tools::npm(".", &format!("exec --prefix {JS} --no -- esbuild"))?;
    esbuild.args(["--bundle", "--format=esm", "--log-level=warning"]);
    esbuild.args(arguments.split_whitespace());
    Ok(esbuild)
}
