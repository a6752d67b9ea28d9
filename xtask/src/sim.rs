//! The `sim` stage: the conformance suite on the simulator, and its example.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::{
    conformance,
    shell::{self, cargo},
    tools,
};

pub(crate) fn test() -> Result<()> {
    conformance::check("backend-sim", &conformance(None)?)?;
    conformance::check("backend-sim as a browser", &suite("browser", None)?)?;

    let example = tools::example("simulate")?;
    shell::run(&mut shell::command(&example))?;
    let debug = lines(shell::command(example).args(["--seed", "7"]))?;
    let release = lines(&mut cargo(
        "run --quiet --package backend-sim --example simulate --release -- --seed 7",
    ))?;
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
    let mut suite = shell::command(tools::program("sim-conformance")?);
    lines(suite.arg(host).args(filter))
}

/// Runs a program, and gives what it prints.
fn lines(command: &mut Command) -> Result<Vec<String>> {
    let line = shell::describe(command);
    eprintln!("$ {line}");
    let output = command.stderr(Stdio::inherit()).output();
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
