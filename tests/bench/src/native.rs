//! What the native programs share: their command line, and the stopwatch.
//!
//! `cargo xtask bench` starts a program twice for each trial:
//!
//! - `serve LINK WORK SIZE COUNT` prints how to reach it and an empty line, and serves until its
//!   input ends.
//! - `measure LINK WORK SIZE COUNT SERVER CLIENT...` has each client do the work in turn, and prints
//!   a line for each turn. `SERVER` is what the server printed.

use std::{
    env, io, process, thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use rustix::time::{ClockId, clock_gettime};

/// Only a hang reaches it.
const PATIENCE: Duration = Duration::from_secs(600);

/// What to serve or to measure.
#[derive(Debug)]
pub struct Trial {
    /// The transport or protocol, such as `wss` or `http2`.
    pub link: String,
    /// Such as `upload` or `idle-cpu`.
    pub work: String,
    /// The bytes of each write, message or reply.
    pub size: usize,
    /// How many of those there are, or how many idle connections.
    pub count: usize,
}

/// Calls `serve` or `measure`, as the command line says.
pub fn main(
    serve: impl FnOnce(&Trial) -> Result<()>,
    measure: impl FnOnce(&Trial, &str, &[String]) -> Result<()>,
) -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [part, link, work, size, count, rest @ ..] = &arguments[..] else {
        bail!("this program is a part of `cargo xtask bench`: run that");
    };
    let trial = Trial {
        link: link.clone(),
        work: work.clone(),
        size: size.parse()?,
        count: count.parse()?,
    };
    let is_server = part == "serve";
    keep_to_one_core(is_server)?;
    if is_server {
        return serve(&trial);
    }
    thread::spawn(|| {
        thread::sleep(PATIENCE);
        eprintln!("error: not finished in {PATIENCE:?}");
        process::exit(1);
    });
    let (server, clients) = rest.split_first().context("no server was named")?;
    measure(&trial, server, clients)
}

/// The server takes the first core that it may use, and the clients the last. Otherwise the two would
/// share a core in some turns and not in others, which changes both times. Later threads inherit this.
#[cfg(target_os = "linux")]
fn keep_to_one_core(is_server: bool) -> Result<()> {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    let allowed = sched_getaffinity(None)?;
    let mut cores = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core));
    let core = if is_server {
        cores.next()
    } else {
        cores.next_back()
    };
    let mut chosen = CpuSet::new();
    chosen.set(core.context("no core is allowed")?);
    Ok(sched_setaffinity(None, &chosen)?)
}

#[cfg(not(target_os = "linux"))]
fn keep_to_one_core(_is_server: bool) -> Result<()> {
    bail!("the benchmark needs Linux")
}

/// Prints how to reach the server, and blocks until it is no longer needed.
pub fn advertise(server: &str) -> Result<()> {
    println!("{}\n", server.trim_end());
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}

/// User and system time, of all this process's threads.
pub fn cpu_time() -> Duration {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.try_into().unwrap_or_default()
}

/// Prints the seconds that `work` takes, on the clock and of CPU.
pub async fn time(work: impl Future<Output = Result<()>>) -> Result<()> {
    let (start, cpu) = (Instant::now(), cpu_time());
    work.await?;
    let (wall, cpu) = (start.elapsed(), cpu_time() - cpu);
    println!("{} {}", wall.as_secs_f64(), cpu.as_secs_f64());
    Ok(())
}
