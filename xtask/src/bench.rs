//! `cargo xtask bench`: runs the programs of tests/bench, and prints one table of targets.

mod cpu;
mod plan;
mod report;

use std::{
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, ExitCode, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};

use self::{
    plan::{Program, Row, Trial},
    report::{Series, Turn},
};
use crate::{
    shell,
    tools::{self, Loopback},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Exit with 1 if a target is missed.
    #[arg(long)]
    check: bool,
    /// Measure only the rows whose name holds this text, such as "wss" or "chromium". A "^" before it
    /// or a "$" after it stands for an end of the name. It can be repeated.
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: Vec<String>,
    /// How many times each client does each work. Slow work has fewer rounds.
    #[arg(long, default_value_t = 21, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
}

struct Bench {
    network: Loopback,
    /// The wasm module, if a row needs it.
    module: Option<PathBuf>,
    rounds: usize,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let mut rows = plan::rows();
    rows.retain(|row| args.only.iter().any(|text| row.matches(text)));
    ensure!(
        !rows.is_empty(),
        "no row has {:?} in its name: try a transport, as in `wss` or `ws download`",
        args.only
    );
    let bench = Bench {
        module: build(&rows)?,
        network: Loopback::new(),
        rounds: args.rounds.into(),
    };

    let start = Instant::now();
    let (mut table, mut met, mut failed) = (String::from(report::HEADER), 0, Vec::new());
    for row in &rows {
        eprintln!("{} s: {}", start.elapsed().as_secs(), row.name);
        // One row's failure leaves the others to be measured.
        match bench.judge(row) {
            Ok((line, is_met)) => {
                table += &line;
                met += usize::from(is_met);
            }
            Err(error) => {
                eprintln!("error: {error:#}");
                failed.push(&row.name);
            }
        }
    }
    eprintln!("{} s: done\n", start.elapsed().as_secs());
    println!("{table}\n{met} of {} targets are met.", rows.len());
    ensure!(failed.is_empty(), "these rows failed: {failed:?}");
    Ok(ExitCode::from(u8::from(args.check && met < rows.len())))
}

/// Builds only what the rows need, and gives the wasm module if that is among it.
fn build(rows: &[Row]) -> Result<Option<PathBuf>> {
    let trials = || rows.iter().flat_map(|row| &row.trials);
    for program in [Program::SOCKETS, Program::LIBRARIES] {
        if trials().any(|trial| trial.program() == program) {
            let Program { name, feature } = program;
            let build =
                format!("build --release --package bench --features {feature} --bin {name}");
            shell::run(&mut shell::cargo(&build))?;
        }
    }
    if trials().all(|trial| trial.host.is_none()) {
        return Ok(None);
    }
    tools::build_js_host()?;
    tools::build_wasm("bench", "release").map(Some)
}

impl Bench {
    fn judge(&self, row: &Row) -> Result<(String, bool)> {
        let measured = row.trials.iter().map(|trial| self.measure(trial));
        Ok(report::judge(row, &measured.collect::<Result<Vec<_>>>()?))
    }

    /// Gives a series for each of the trial's clients.
    fn measure(&self, trial: &Trial) -> Result<Vec<Series>> {
        let mut server = self.native(trial, "serve");
        let server = server.args(trial.arguments()).stdin(Stdio::piped());
        let (mut server, lines) = start(server)?;
        let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let series = self.play(trial, &lines.join("\n"));
        // `wait` closes its standard input, at which it stops.
        ensure!(server.wait()?.success(), "the server failed");
        series
    }

    fn play(&self, trial: &Trial, server: &str) -> Result<Vec<Series>> {
        let clients = trial.clients();
        let warm_up = usize::from(trial.warms_up());
        let order = plan::order(&clients, warm_up + self.rounds.min(trial.most_rounds));
        let per_process = if trial.work.is_idle() { 1 } else { order.len() };
        let mut turns = Vec::new();
        for clients in order.chunks(per_process) {
            turns.extend(self.take_turns(trial, server, clients)?);
        }
        let series = clients.into_iter().map(|client| {
            let own = order.iter().zip(&turns).filter(|(by, _)| **by == client);
            let turns = own.skip(warm_up).map(|(_, turn)| *turn).collect();
            let series = Series { client, turns };
            eprintln!("    {}", report::detail(trial, &series));
            series
        });
        Ok(series.collect())
    }

    /// Runs one process, in which each of `clients` has a turn.
    fn take_turns(&self, trial: &Trial, server: &str, clients: &[&str]) -> Result<Vec<Turn>> {
        let mut command = match trial.host {
            None => self.native(trial, "measure"),
            Some(host) => {
                let mut runner = host.runner(&self.network)?;
                runner.args(["--timeout", "180", "tests/bench/bench.js"]);
                runner.args(&self.module);
                runner
            }
        };
        if trial.work == plan::Work::IdleHeap {
            // glibc counts a free block in this cache as allocated.
            command.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
        }
        command.args(trial.arguments()).arg(server).args(clients);
        let (mut process, lines) = start(&mut command)?;
        let mut meter = cpu::Meter::below(process.id());
        let turns = lines.map(|line| {
            let mut figures = line.split(' ').map(|figure| figure.parse().ok());
            let figure = figures.next().flatten()?;
            let cpu = match trial.host {
                None => figures.next().flatten(),
                Some(_) => Some(meter.lap()),
            };
            Some(Turn { figure, cpu })
        });
        let turns: Vec<_> = turns.flatten().collect();
        ensure!(process.wait()?.success(), "a client failed");
        ensure!(turns.len() == clients.len(), "a turn gave no figure");
        Ok(turns)
    }

    fn native(&self, trial: &Trial, part: &str) -> Command {
        let folder = shell::target_dir().join("release");
        let mut command = self.network.command(folder.join(trial.program().name));
        command.arg(part);
        command
    }
}

/// Gives the process, and the lines of its output as they come.
fn start(command: &mut Command) -> Result<(Child, impl Iterator<Item = String> + use<>)> {
    let mut process = command.stdout(Stdio::piped()).spawn()?;
    let output = BufReader::new(process.stdout.take().context("no output")?);
    Ok((process, output.lines().map_while(Result::ok)))
}
