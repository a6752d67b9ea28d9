//! Runs a job natively, and prints every log record, so that xtask can search them for the key.

use std::env;

use alloy_checks::Job;
use anyhow::Result;
use backend_tokio::{Builder, Tokio};
use log::{LevelFilter, Log, Metadata, Record};

struct Printer;

impl Log for Printer {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        println!("{}", record.args());
    }

    fn flush(&self) {}
}

#[tokio::main]
async fn main() -> Result<()> {
    if log::set_logger(&Printer).is_ok() {
        log::set_max_level(LevelFilter::Trace);
    }
    let job = Job::parse(env::args().skip(1))?;
    let platform = Builder::new(Tokio::current()?)
        .policy(job.policy.clone())
        .build();
    job.run(platform, |line| println!("{line}")).await
}
