//! The project's commands: `cargo xtask --help`.

mod conformance;
mod hosts;
mod light_client;
mod shell;
mod test;
mod tools;
mod wasm;
mod webrtc;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install what the tests need, then run every check.
    Test(test::Args),
    /// Print a table of the contract's rules against a host's transports.
    Conformance(conformance::Args),
    #[command(flatten)]
    Wasm(wasm::Task),
    /// Run smoldot on a backend, against a local development chain.
    LightClient(light_client::Args),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Test(args) => test::run(args),
        Task::Conformance(args) => conformance::run(args),
        Task::Wasm(task) => wasm::run(task),
        Task::LightClient(args) => light_client::run(args),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
