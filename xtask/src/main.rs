//! The project's commands: `cargo xtask --help`.

mod adapters;
mod autobahn;
mod bench;
mod clients;
mod conformance;
mod fuzz;
mod hosts;
mod http;
mod interop;
mod light_client;
mod manual;
mod native;
mod package;
mod portability;
mod servers;
mod shell;
mod sim;
mod soak;
mod test;
mod tools;
mod wasm;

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
    /// Start anvil, and serve the example wallet's page.
    Wallet(clients::wallet::Args),
    /// Run smoldot on a backend, against a local development chain.
    LightClient(light_client::Args),
    /// Measure the backends beside bare sockets and smoldot's platform.
    Bench(bench::Args),
    /// Run hundreds of connections against an unruly peer, and check every byte.
    Soak(soak::Args),
    /// Fuzz the parsers and the stream state machine.
    Fuzz(fuzz::Args),
    /// Run the Autobahn WebSocket cases in message mode.
    Autobahn(autobahn::Args),
    /// Run the HTTP client's cases in JavaScript hosts, and its example against nginx.
    Http(http::Args),
    /// Run other people's clients, unmodified, against their servers.
    Clients(clients::Args),
    /// Build the .crate files and the npm tarball, and use them from outside the checkout.
    Package(package::Args),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Test(args) => test::run(args),
        Task::Conformance(args) => conformance::run(args),
        Task::Wasm(task) => wasm::run(task),
        Task::Wallet(args) => clients::wallet::serve(args),
        Task::LightClient(args) => light_client::run(args),
        Task::Bench(args) => bench::run(args),
        Task::Soak(args) => soak::run(args),
        Task::Fuzz(args) => fuzz::run(args),
        Task::Autobahn(args) => autobahn::run(args),
        Task::Http(args) => http::run(args),
        Task::Clients(args) => clients::run(args),
        Task::Package(args) => package::run(args),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
