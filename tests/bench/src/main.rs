//! The native parts of `cargo xtask bench`: the server, the clients and the report.
//!
//! A measurement is a line of standard output: work, client, figure, and CPU seconds per GiB.

mod clients;
mod idle;
mod report;
mod server;
mod speed;
mod system;
mod targets;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::Parser;

use crate::server::Addresses;

#[derive(Parser)]
enum Part {
    /// Prints its addresses as JSON, and serves until standard input closes.
    Serve,
    /// Measures the work whose name holds `only`.
    Measure {
        server: Addresses,
        rounds: usize,
        only: String,
    },
    /// One measurement of idle connections, which needs a fresh process.
    Idle {
        server: Addresses,
        #[command(flatten)]
        crowd: idle::Crowd,
    },
    /// Prints the tables for a file of measurements.
    Report {
        samples: PathBuf,
        only: String,
        #[arg(long)]
        check: bool,
    },
}

fn main() -> Result<ExitCode> {
    system::allow_many_sockets()?;
    match Part::parse() {
        Part::Serve => server::run()?,
        Part::Measure {
            server,
            rounds,
            only,
        } => {
            speed::measure(&server, rounds, &only)?;
            idle::measure(&server, rounds.min(5), &only)?;
        }
        Part::Idle { server, crowd } => crowd.measure(&server)?,
        Part::Report {
            samples,
            only,
            check,
        } => {
            let samples = report::Samples::parse(&std::fs::read_to_string(samples)?)?;
            let (text, missed) = report::render(&samples, &targets::all(), &only);
            print!("{text}");
            if check && missed > 0 {
                return Ok(ExitCode::FAILURE);
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}
