//! The native parts of `cargo xtask bench`: the server, the clients and the report.
//!
//! A measurement is a line of standard output: work, client, figure, and CPU seconds per GiB.

mod clients;
mod idle;
mod plan;
mod report;
mod server;
mod speed;
mod substreams;
mod system;
mod targets;

use std::{
    fs,
    path::PathBuf,
    process::{self, ExitCode},
    thread,
    time::Duration,
};

use anyhow::Result;
use clap::Parser;

use crate::{plan::Kind, report::Samples, server::Order};

/// Only a hang reaches it.
const PATIENCE: Duration = Duration::from_secs(180);

#[derive(Parser)]
enum Part {
    /// Prints each row's name, host and order, then an empty line, and serves until its input ends.
    Serve,
    /// Measures one row.
    Measure { order: Order, rounds: usize },
    /// One client's idle connections, which need a fresh process.
    Idle { order: Order, client: String },
    /// Prints the rows of a file of measurements whose targets are undecided.
    Undecided { samples: PathBuf },
    /// Prints the tables for a file of measurements.
    Report {
        samples: PathBuf,
        #[arg(long)]
        check: bool,
    },
}

fn main() -> Result<ExitCode> {
    system::allow_many_sockets()?;
    let part = Part::parse();
    if !matches!(part, Part::Serve) {
        thread::spawn(|| {
            thread::sleep(PATIENCE);
            eprintln!("error: not finished in {PATIENCE:?}");
            process::exit(1);
        });
    }
    match part {
        Part::Serve => server::run()?,
        Part::Measure { order, rounds } => {
            let rounds = rounds.min(order.row.rounds.unwrap_or(rounds));
            match order.row.kind {
                Kind::Speed(load) => speed::measure(&order, load, rounds)?,
                Kind::Allocations => speed::allocations(&order)?,
                Kind::Crowd { .. } => idle::measure(&order, rounds)?,
                Kind::Substreams => substreams::measure(&order, rounds)?,
            }
        }
        Part::Idle { order, client } => idle::measure_one(&order, &client)?,
        Part::Undecided { samples } => {
            let samples = Samples::parse(&fs::read_to_string(samples)?)?;
            for name in samples.undecided(&targets::all()) {
                println!("{name}");
            }
        }
        Part::Report { samples, check } => {
            let samples = Samples::parse(&fs::read_to_string(samples)?)?;
            let (text, missed) = report::render(&samples, &targets::all());
            print!("{text}");
            if check && missed > 0 {
                return Ok(ExitCode::FAILURE);
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}
