//! `cargo xtask conformance`: a table of the contract's rules against a host's transports.

use std::{
    collections::BTreeMap,
    fs,
    process::{self, Command, ExitCode, Stdio},
};

use anyhow::{Context, Result, bail, ensure};
use clap::{
    ValueEnum,
    builder::{PossibleValue, PossibleValuesParser, TypedValueParser},
};

use crate::{
    hosts, shell, sim,
    tools::{Host, workspace},
};

/// The arguments of `cargo test` for the suite alone. Most cases spend their time waiting, so more
/// threads than cores is faster.
pub(crate) const SUITE: &str = "--quiet --no-fail-fast --test conformance -- --test-threads=24";

const NATIVE_BACKENDS: [&str; 2] = ["backend-async-std", "backend-tokio"];
const COLUMNS: [&str; 7] = [
    "tcp",
    "tls",
    "ws",
    "wss",
    "webrtc",
    "webtransport",
    "platform",
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to run the suite. `native` covers both native backends.
    #[arg(long, default_value = "native", value_parser = place())]
    host: Place,
    /// Run only the cases whose name, such as `ws::a_ping_is_answered`, contains this.
    filter: Option<String>,
}

#[derive(Clone)]
enum Place {
    Native,
    Sim,
    JavaScript(Host),
}

fn place() -> impl TypedValueParser<Value = Place> {
    let hosts = Host::value_variants().iter();
    let names = ["native", "sim"]
        .map(PossibleValue::new)
        .into_iter()
        .chain(hosts.filter_map(Host::to_possible_value));
    PossibleValuesParser::new(names).map(|name| match Host::from_str(&name, false) {
        Ok(host) => Place::JavaScript(host),
        Err(_) if name == "sim" => Place::Sim,
        Err(_) => Place::Native,
    })
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let filter = args.filter.as_deref();
    match args.host {
        Place::Native => with_tables(workspace::cargo("test", SUITE).args(filter))?,
        Place::Sim => check("backend-sim", &sim::conformance(filter)?)?,
        Place::JavaScript(host) => check(&host.to_string(), &hosts::conformance(host, filter)?)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Runs tests among which are the backends' own `tests/conformance.rs`, and prints the tables of the
/// lines that those write.
pub(crate) fn with_tables(cargo: &mut Command) -> Result<()> {
    let folder = shell::target_dir().join(format!("conformance-{}", process::id()));
    fs::create_dir_all(&folder)?;
    cargo.env("CONFORMANCE_REPORT_DIR", &folder);
    let tested = shell::run(cargo.stdout(Stdio::from(std::io::stderr())));
    let reports = NATIVE_BACKENDS.map(|backend| fs::read_to_string(folder.join(backend)));
    fs::remove_dir_all(&folder)?;

    let mut checked = Ok(());
    for (backend, report) in NATIVE_BACKENDS.into_iter().zip(reports) {
        let report = report.unwrap_or_default();
        let lines: Vec<_> = report.lines().map(String::from).collect();
        checked = checked.and(check(backend, &lines));
    }
    tested.and(checked)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Passed,
    NotApplicable,
    KnownDeviation,
    Failed,
}

/// One line of `platform_conformance::Report::line`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Line<'a> {
    outcome: Outcome,
    rule: (u8, &'a str),
    case: &'a str,
    column: &'a str,
    status: &'a str,
    detail: &'a str,
}

impl<'a> Line<'a> {
    fn parse(line: &'a str) -> Result<Self> {
        let fields: Vec<_> = line.split('\t').collect();
        let [number, title, column, case, status, detail] = fields[..] else {
            bail!("it does not have six fields");
        };
        ensure!(COLUMNS.contains(&column), "unknown transport");
        let outcome = match status {
            "passed" => Outcome::Passed,
            "not applicable" => Outcome::NotApplicable,
            "known deviation" => Outcome::KnownDeviation,
            "failed" => Outcome::Failed,
            _ => bail!("unknown outcome"),
        };
        Ok(Self {
            outcome,
            rule: (number.parse()?, title),
            case,
            column,
            status,
            detail,
        })
    }

    fn note(&self) -> String {
        let (status, rule, detail) = (self.status, self.rule.0, self.detail);
        let (column, case) = (self.column, self.case);
        format!("{status}: rule {rule}, {column}::{case}: {detail}\n")
    }
}

/// Prints the table of these report lines, and fails if one of them is a failure.
pub(crate) fn check(name: &str, lines: &[String]) -> Result<()> {
    ensure!(!lines.is_empty(), "{name}: no case was run");
    let parse = |line| Line::parse(line).with_context(|| format!("the report line {line:?}"));
    let mut lines = lines
        .iter()
        .map(|line| parse(line))
        .collect::<Result<Vec<_>>>()?;
    lines.sort();
    println!("\n{name}\n\n{}{}", table(&lines), notes(&lines));

    let count = |outcome| lines.iter().filter(|line| line.outcome == outcome).count();
    let failed = count(Outcome::Failed);
    println!(
        "{name}: {} passed, {failed} failed, {} known deviations, {} not applicable",
        count(Outcome::Passed),
        count(Outcome::KnownDeviation),
        count(Outcome::NotApplicable),
    );
    // Said again, because the end of a log may be all that is read, and other hosts' tables follow.
    let failures = lines.iter().filter(|line| line.outcome == Outcome::Failed);
    let failures: String = failures.map(Line::note).collect();
    ensure!(failed == 0, "{name}: {failed} failed\n{failures}");
    Ok(())
}

fn table(lines: &[Line<'_>]) -> String {
    let mut rules = BTreeMap::<_, Vec<_>>::new();
    for line in lines {
        rules.entry(line.rule).or_default().push(line);
    }
    let mut rows = vec![
        ["rule"]
            .iter()
            .chain(&COLUMNS)
            .map(ToString::to_string)
            .collect(),
    ];
    for ((number, title), lines) in rules {
        let cells = COLUMNS.map(|column| cell(lines.iter().filter(|line| line.column == column)));
        rows.push([&[format!("{number:>2} {title}")], &cells[..]].concat());
    }
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max();
    let print = |row: &Vec<String>| {
        let padded = row.iter().enumerate();
        let padded = padded.map(|(i, cell)| format!("{cell:0$}  ", width(i).unwrap_or(0)));
        padded.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(print).collect::<String>() + "\n"
}

/// Such as `3 ok, 1 dev`. The lines are sorted by outcome.
fn cell<'a>(lines: impl Iterator<Item = &'a &'a Line<'a>>) -> String {
    let outcomes: Vec<_> = lines.map(|line| line.outcome).collect();
    let counts = outcomes.chunk_by(PartialEq::eq).map(|run| {
        let word = match run[0] {
            Outcome::Passed => "ok",
            Outcome::NotApplicable => "n/a",
            Outcome::KnownDeviation => "dev",
            Outcome::Failed => "FAILED",
        };
        format!("{} {word}", run.len())
    });
    match outcomes.is_empty() {
        true => "-".into(),
        false => counts.collect::<Vec<_>>().join(", "),
    }
}

/// A line for each result that is not a pass. Those that do not apply are grouped by reason.
fn notes(lines: &[Line<'_>]) -> String {
    let (mut reasons, mut notes) = (BTreeMap::<_, usize>::new(), String::new());
    for line in lines {
        match line.outcome {
            Outcome::Passed => {}
            Outcome::NotApplicable => *reasons.entry(line.detail).or_default() += 1,
            Outcome::KnownDeviation | Outcome::Failed => notes += &line.note(),
        }
    }
    let reasons = reasons.iter();
    let reasons = reasons.map(|(reason, count)| format!("not applicable ({count}): {reason}\n"));
    reasons.collect::<String>() + &notes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(column: &str, status: &str) -> String {
        format!("7\tReading\t{column}\tcase\t{status}\twhy")
    }

    #[test]
    fn only_a_failure_or_an_unreadable_report_fails() {
        let fine = ["passed", "known deviation", "not applicable"].map(|s| line("ws", s));
        assert!(check("host", &fine).is_ok());
        for bad in [
            line("ws", "failed"),
            line("ws", "fine"),
            line("udp", "passed"),
            "?".into(),
        ] {
            assert!(check("host", &[line("tcp", "passed"), bad]).is_err());
        }
        assert!(check("host", &[]).is_err());
    }

    #[test]
    fn the_error_names_each_failed_case() {
        let error = check("host", &[line("tcp", "passed"), line("ws", "failed")]).unwrap_err();
        let expected = "host: 1 failed\nfailed: rule 7, ws::case: why\n";
        assert_eq!(error.to_string(), expected);
    }

    #[test]
    fn a_cell_counts_each_outcome() {
        let lines = [
            line("ws", "passed"),
            line("ws", "passed"),
            line("ws", "failed"),
        ];
        let lines: Vec<_> = lines.iter().map(|l| Line::parse(l).unwrap()).collect();
        let expected = "rule        tcp  tls  ws              wss  webrtc  webtransport  platform\n \
                        7 Reading  -    -    2 ok, 1 FAILED  -    -       -             -\n\n";
        assert_eq!(table(&lines), expected);
    }
}
