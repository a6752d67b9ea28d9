//! The `sim` stage: the simulator's tests, the conformance suite on it, and its example.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use crate::{
    conformance,
    shell::{self, cargo},
};

const EXAMPLE: &str = "run --quiet --package backend-sim --example simulate";

pub(crate) fn test() -> Result<()> {
    shell::run(&mut cargo("test --package backend-sim"))?;
    conformance::check("backend-sim", &conformance(None)?)?;
    conformance::check("backend-sim as a browser", &suite("browser", None)?)?;

    shell::run(&mut cargo(EXAMPLE))?;
    let debug = lines(&format!("{EXAMPLE} -- --seed 7"), None)?;
    let release = lines(&format!("{EXAMPLE} --release -- --seed 7"), None)?;
    ensure!(
        !debug.is_empty() && debug == release,
        "one seed gave {debug:#?} in debug, and {release:#?} in release"
    );
    Ok(())
}

/// The suite's report lines, for a simulated host with a native backend's abilities.
pub(crate) fn conformance(filter: Option<&str>) -> Result<Vec<String>> {
    suite("native", filter)
}

fn suite(host: &str, filter: Option<&str>) -> Result<Vec<String>> {
    lines(
        &format!("run --quiet --package sim-conformance -- {host}"),
        filter,
    )
}

/// Runs cargo, and gives what the program prints.
fn lines(arguments: &str, last: Option<&str>) -> Result<Vec<String>> {
    let mut cargo = cargo(arguments);
    let line = shell::describe(cargo.args(last));
    eprintln!("$ {line}");
    let output = cargo.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start `{line}`"))?;
    ensure!(
        output.status.success(),
        "`{line}` failed: {}",
        output.status
    );
    Ok(String::from_utf8(output.stdout)?
        .lines()
        .map(String::from)
        .collect())
}
