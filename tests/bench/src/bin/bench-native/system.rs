//! What this process uses. Memory and threads are read from Linux's `/proc`.

use std::time::Duration;

use anyhow::{Context, Result};
use rustix::{
    process::{Resource, getrlimit, setrlimit},
    time::{ClockId, clock_gettime},
};

/// User and system time, of all threads.
pub(crate) fn cpu_time() -> Duration {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.try_into().unwrap_or_default()
}

fn proc_field(file: &str, name: &str) -> Result<f64> {
    let text = std::fs::read_to_string(file).with_context(|| format!("{file} needs Linux"))?;
    let value = text.lines().find_map(|line| line.strip_prefix(name));
    let number = value.and_then(|value| value.split_whitespace().next());
    Ok(number
        .with_context(|| format!("{file} lacks {name}"))?
        .parse()?)
}

/// Resident memory that no file backs, counted exactly.
pub(crate) fn resident_kib() -> Result<f64> {
    proc_field("/proc/self/smaps_rollup", "Anonymous:")
}

pub(crate) fn threads() -> Result<f64> {
    proc_field("/proc/self/status", "Threads:")
}

pub(crate) fn allow_many_sockets() -> Result<()> {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    setrlimit(Resource::Nofile, limit).context("cannot raise the limit on open files")
}
