//! `cargo xtask bench`: runs the rows of tests/bench against one server, each in its own process.

use std::{
    fs::File,
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{Command, ExitCode, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

use crate::{
    shell,
    tools::{self, Host, Loopback, install},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Exit with 1 if a target is missed.
    #[arg(long)]
    check: bool,
    /// Measure only the rows whose name holds this text, such as "wss" or "node tcp". A "^" before it
    /// or a "$" after it stands for an end of the name. It can be repeated.
    #[arg(long, value_name = "TEXT", default_value = "")]
    only: Vec<String>,
    /// How many times each client does each work.
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// Undecided rows get as many rounds again, until the run has taken so long.
    #[arg(long, default_value_t = 10)]
    minutes: u16,
}

/// What the server prints of a row.
struct Row {
    name: String,
    host: String,
    /// What the client needs to know, in JSON.
    order: String,
}

struct Bench {
    network: Loopback,
    /// It is built once a row needs it.
    module: Option<PathBuf>,
    samples: File,
    rounds: String,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    shell::run(&mut shell::cargo(
        "build --release --package bench --features sockets --bins",
    ))?;
    let path = shell::target_dir().join("bench.tsv");
    let mut bench = Bench {
        network: Loopback::new(),
        module: None,
        samples: File::create(&path)?,
        rounds: args.rounds.to_string(),
    };

    // It stops when its standard input closes, which a drop does too.
    let mut server = bench.native("serve");
    let mut server = server
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let lines = BufReader::new(server.stdout.take().context("no output")?).lines();
    let mut rows: Vec<_> = lines.map_while(|line| Row::parse(&line.ok()?)).collect();
    ensure!(!rows.is_empty(), "the server did not start");
    rows.retain(|row| args.only.iter().any(|text| row.matches(text)));
    ensure!(
        !rows.is_empty(),
        "no row has {:?} in its name: try a transport, as in `wss download` or `node tcp`",
        args.only
    );
    for row in &rows {
        // Builds and installs come before the clock starts.
        bench.client(row)?;
    }

    let deadline = Instant::now() + Duration::from_secs(60 * u64::from(args.minutes));
    let mut failed = Vec::new();
    for row in &rows {
        failed.extend((!bench.measure(row)?).then_some(&row.name));
    }
    let undecided = install::output(bench.native("undecided").arg(&path));
    for name in undecided.context("the samples cannot be read")?.lines() {
        let row = rows.iter().find(|row| row.name == name);
        if let Some(row) = row.filter(|_| Instant::now() < deadline) {
            failed.extend((!bench.measure(row)?).then_some(&row.name));
        }
    }
    server.wait()?;

    let mut report = bench.native("report");
    let report = report.arg(path).args(args.check.then_some("--check"));
    let met = report.status()?.success();
    ensure!(failed.is_empty(), "these rows failed: {failed:?}");
    Ok(ExitCode::from(u8::from(!met)))
}

impl Row {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split('\t').map(Into::into);
        Some(Self {
            name: fields.next()?,
            host: fields.next()?,
            order: fields.next()?,
        })
    }

    fn matches(&self, text: &str) -> bool {
        let name = format!("^{}$", self.name).to_lowercase();
        name.contains(&text.to_lowercase())
    }
}

impl Bench {
    fn native(&self, part: &str) -> Command {
        let program = shell::target_dir().join("release/bench-native");
        let mut command = self.network.command(program);
        command.arg(part);
        command
    }

    fn client(&mut self, row: &Row) -> Result<Command> {
        let host = match &*row.host {
            "native" => return Ok(self.native("measure")),
            "node" => Host::Node,
            _ => Host::Chromium,
        };
        if self.module.is_none() {
            self.module = Some(tools::build_wasm("bench", "release")?);
            tools::build_js_host()?;
        }
        let mut runner = host.runner(&self.network)?;
        runner.args(["--timeout", "180", "tests/bench/bench.js"]);
        runner.args(&self.module);
        Ok(runner)
    }

    /// Whether it worked. One row's failure leaves the others to be measured.
    fn measure(&mut self, row: &Row) -> Result<bool> {
        let (mut client, start) = (self.client(row)?, Instant::now());
        writeln!(self.samples, "# {}", row.name)?;
        client.args([&row.order, &self.rounds]);
        let status = client.stdout(self.samples.try_clone()?).status()?;
        eprintln!("{}: {} s", row.name, start.elapsed().as_secs());
        Ok(status.success())
    }
}
