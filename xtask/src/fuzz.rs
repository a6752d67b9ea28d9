//! `cargo xtask fuzz`: the targets of tests/stress/fuzz under libFuzzer, one after another on one core.

use std::{fs, path::Path, process::ExitCode};

use anyhow::Result;
use clap::builder::PossibleValuesParser;

use crate::{shell, tools};

const TARGETS: [&str; 5] = [
    "stream",
    "frames",
    "address",
    "websocket-decoder",
    "websocket-encoder",
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How long to run each target.
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// Run only these targets.
    #[arg(value_parser = PossibleValuesParser::new(TARGETS), default_values = TARGETS)]
    targets: Vec<String>,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let folder = shell::target_dir().join("fuzz");
    for target in &args.targets {
        let corpus = folder.join("corpus").join(target);
        fs::create_dir_all(&corpus)?;
        // Just above the longest address. For the others, more steps only make runs slower.
        let longest = if target == "address" { 4200 } else { 512 };
        if target == "address" {
            seed_addresses(&corpus)?;
        }
        // Sanitizers need a nightly toolchain, and our code has nothing unsafe for them.
        let options =
            "--fuzz-dir tests/stress/fuzz --features targets --sanitizer none --debug-assertions";
        shell::run(
            tools::cargo_fuzz()?
                .args(["run", "--release"])
                .args(options.split(' '))
                .arg("--target-dir")
                .arg(&folder)
                .arg(target)
                .arg(corpus)
                .args(["--", "-timeout=60", "-print_final_stats=1"])
                .arg(format!("-max_len={longest}"))
                .arg(format!("-max_total_time={}", args.seconds)),
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

/// No fuzzer would guess a certhash, so it starts from the table that the tests use.
fn seed_addresses(corpus: &Path) -> Result<()> {
    let table = fs::read_to_string(shell::root().join("platform-core/tests/addresses.tsv"))?;
    let inputs = table.lines().filter_map(|row| row.split('\t').next());
    for (row, input) in inputs.enumerate() {
        fs::write(corpus.join(format!("row-{row}")), input)?;
    }
    Ok(())
}
