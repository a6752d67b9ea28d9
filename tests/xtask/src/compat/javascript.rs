//! Modules and hosts of different ages, under the release's own tests.

use std::{fs, os::unix::fs::symlink, path::Path};

use anyhow::{Context, Result};

use super::{Tree, work_dir};
use crate::{shell, tools};

const JS: &str = "backend-wasm/js";
const MINIMAL_TEST: &str = "tests/wasm-minimal/minimal.test.js";

pub(super) fn check(release: &Tree, mixed: &Tree) -> Result<()> {
    tools::build_js_host()?;
    let host = shell::root().join(JS);
    link(
        &host.join("node_modules"),
        &release.join(JS).join("node_modules"),
    )?;
    link(&host.join("dist"), &mixed.join(JS).join("dist"))?;
    let app = mixed.join("tests/package/app");
    link(&host, &app.join("node_modules/backend-wasm-host"))?;
    link(
        &host.join("node_modules/@types"),
        &app.join("node_modules/@types"),
    )?;

    let released = |package| {
        let mut cargo = tools::wasm_cargo(&format!("build --quiet --package {package}"))?;
        // A module's file has no hash in its name, so in the usual folder it would replace today's.
        cargo.env("CARGO_TARGET_DIR", work_dir().join("wasm"));
        tools::built_module(cargo.current_dir(&release.0))
    };
    let host_tests = "backend-wasm/js/test/{streams,stopping}.test.js";
    node_test(
        mixed,
        MINIMAL_TEST,
        "MINIMAL_WASM",
        &released("wasm-minimal")?,
    )
    .and_then(|()| node_test(mixed, host_tests, "PROBE_WASM", &released("wasm-probe")?))
    .context("the release's modules on today's host")?;

    shell::run(tools::npm(JS, "exec --no -- tsc -p")?.arg(app.join("tsconfig.node.json")))
        .context("the release's TypeScript on today's declarations")?;

    shell::run(&mut tools::npm(release.join(JS), "run --silent build")?)?;
    // Not optimised, since that could hide an import that an unoptimised build would need.
    let module = tools::build_wasm("wasm-minimal", "dev")?;
    node_test(release, MINIMAL_TEST, "MINIMAL_WASM", &module)
        .context("today's minimal module on the release's host")
}

fn link(target: &Path, name: &Path) -> Result<()> {
    if !name.is_symlink() {
        fs::create_dir_all(name.parent().context("a link has a folder")?)?;
        symlink(target, name)?;
    }
    Ok(())
}

/// Runs tests of `tree` on the host that is in it, with the module that `variable` names.
fn node_test(tree: &Tree, pattern: &str, variable: &str, module: &Path) -> Result<()> {
    let mut node = tools::node_test(pattern)?;
    shell::run(node.current_dir(&tree.0).env(variable, module))
}
