//! Medians, paired ratios and verdicts, as Markdown tables.

use anyhow::{Result, bail};

use crate::targets::{Series, Target};

struct Row {
    work: String,
    client: String,
    figures: Vec<f64>,
    cpu: Vec<f64>,
}

pub(crate) struct Samples {
    /// Every series, with its measurements in the order of the rounds.
    rows: Vec<Row>,
    /// The names of the plan's rows that were begun.
    begun: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Met,
    /// The quartiles lie on both sides of a bound.
    Undecided,
    Missed,
    NoTarget,
}

struct Finding<'a> {
    baseline: Option<&'a Series>,
    quartiles: Option<[f64; 3]>,
    verdict: Verdict,
}

/// The names of the plan's rows that a target needs.
fn names(target: &Target) -> impl Iterator<Item = &str> {
    let series = [&target.subject].into_iter().chain(&target.baselines);
    series.filter_map(|(work, _)| work.split(" (").next())
}

impl Samples {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let mut rows: Vec<Row> = Vec::new();
        let mut begun = Vec::new();
        for line in text.lines() {
            if let Some(name) = line.strip_prefix("# ") {
                begun.push(name.into());
                continue;
            }
            let [work, client, figure, ref cpu @ ..] = line.split('\t').collect::<Vec<_>>()[..]
            else {
                bail!("not a measurement: {line}");
            };
            let known = rows
                .iter()
                .position(|row| row.work == work && row.client == client);
            let index = known.unwrap_or_else(|| {
                let last = rows.iter().rposition(|row| row.work == work);
                let index = last.map_or(rows.len(), |last| last + 1);
                let (work, client) = (work.into(), client.into());
                rows.insert(
                    index,
                    Row {
                        work,
                        client,
                        figures: Vec::new(),
                        cpu: Vec::new(),
                    },
                );
                index
            });
            rows[index].figures.push(figure.parse()?);
            rows[index]
                .cpu
                .extend(cpu.first().map(|cpu| cpu.parse::<f64>()).transpose()?);
        }
        Ok(Self { rows, begun })
    }

    fn figures(&self, (work, client): &Series) -> &[f64] {
        let row = self
            .rows
            .iter()
            .find(|row| row.work == *work && row.client == *client);
        row.map_or(&[], |row| &row.figures)
    }

    /// It is `None` if the run left out a row that the target needs. One that failed is a miss.
    fn judge<'a>(&self, target: &'a Target) -> Option<Finding<'a>> {
        if !names(target).all(|name| self.begun.iter().any(|begun| begun == name)) {
            return None;
        }
        // One with no figures comes out on top, so that no ratio is made without it.
        let median = |series| quartiles(self.figures(series)).map_or(f64::INFINITY, |q| q[1]);
        let baselines = target.baselines.iter();
        let baseline = baselines.max_by(|a, b| median(a).total_cmp(&median(b)));
        let mut figures = self.figures(&target.subject).to_vec();
        if let Some(baseline) = baseline {
            let pairs = figures.iter().zip(self.figures(baseline));
            figures = pairs.map(|(ours, theirs)| ours / theirs).collect();
        }
        let (quartiles, least, most) = (quartiles(&figures), target.least, target.most);
        let verdict = match quartiles {
            _ if least.is_infinite() && most.is_infinite() => Verdict::NoTarget,
            Some([low, _, high]) if least <= low && high <= most => Verdict::Met,
            Some([low, _, high]) if least <= high && low <= most => Verdict::Undecided,
            _ => Verdict::Missed,
        };
        Some(Finding {
            baseline,
            quartiles,
            verdict,
        })
    }

    /// The names of the plan's rows that need more rounds.
    pub(crate) fn undecided<'a>(&self, targets: &'a [Target]) -> Vec<&'a str> {
        let is_open = |finding: Finding<'_>| finding.verdict == Verdict::Undecided;
        let open = targets
            .iter()
            .filter(|t| self.judge(t).is_some_and(is_open));
        let mut unique = Vec::new();
        for name in open.flat_map(names) {
            if !unique.contains(&name) {
                unique.push(name);
            }
        }
        unique
    }
}

/// The lower quartile, the median and the upper quartile.
fn quartiles(figures: &[f64]) -> Option<[f64; 3]> {
    let mut sorted = figures.to_vec();
    sorted.sort_by(f64::total_cmp);
    let last = sorted.len().checked_sub(1)?;
    Some([1, 2, 3].map(|quarter| {
        let at = last * quarter;
        f64::midpoint(sorted[at / 4], sorted[at.div_ceil(4)])
    }))
}

fn number(value: f64) -> String {
    let decimals = [100.0, 10.0]
        .iter()
        .filter(|&&size| value.abs() < size)
        .count();
    format!("{value:.decimals$}")
}

fn spread([low, median, high]: [f64; 3]) -> String {
    match (number(low), number(high)) {
        (low, high) if low == high => number(median),
        (low, high) => format!("{} ({low} to {high})", number(median)),
    }
}

/// The tables, and how many targets were missed.
pub(crate) fn render(samples: &Samples, targets: &[Target]) -> (String, usize) {
    let mut text = String::from(
        "| Work | Client | Median (quartiles) | CPU s/GiB |\n| --- | --- | --- | --- |\n",
    );
    for row in &samples.rows {
        let figure = quartiles(&row.figures).map(spread).unwrap_or_default();
        let cpu = quartiles(&row.cpu)
            .map(|cpu| number(cpu[1]))
            .unwrap_or_default();
        text += &format!("| {} | {} | {figure} | {cpu} |\n", row.work, row.client);
    }

    text += "\n| Work | Figure | Target | Median (quartiles) | Verdict |\n| --- | --- | --- | --- | --- |\n";
    let mut verdicts = Vec::new();
    for target in targets {
        let Some(finding) = samples.judge(target) else {
            continue;
        };
        let (work, client) = &target.subject;
        let figure = match finding.baseline {
            None => client.to_string(),
            Some((same, other)) if same == work => format!("{client} ÷ {other}"),
            Some((other, _)) => format!("{client} ÷ {other}"),
        };
        let goal = match (target.least.is_finite(), target.most.is_finite()) {
            (true, true) => format!("{:.2} to {}", target.least, target.most),
            (true, false) => format!("≥ {}", target.least),
            (false, true) => format!("≤ {}", target.most),
            (false, false) => String::new(),
        };
        let found = finding.quartiles.map_or("not measured".into(), spread);
        let verdict = match finding.verdict {
            Verdict::Met => "met",
            Verdict::Undecided => "undecided",
            Verdict::Missed => "**missed**",
            Verdict::NoTarget => "",
        };
        text += &format!("| {work} | {figure} | {goal} | {found} | {verdict} |\n");
        verdicts.push(finding.verdict);
    }
    let [met, undecided, missed] = [Verdict::Met, Verdict::Undecided, Verdict::Missed]
        .map(|verdict| verdicts.iter().filter(|&&other| other == verdict).count());
    text += &format!("\nTargets: {met} met, {undecided} undecided, {missed} missed\n");
    (text, missed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{plan, targets};

    /// The summary, and the rows to measure again.
    fn outcome(name: &str, series: &[(&str, &[u32])]) -> (String, usize) {
        let mut text = format!("# {name}\n");
        for (client, figures) in series {
            let line = |figure| format!("{name} (MiB/s)\t{client}\t{figure}\t1\n");
            text.extend(figures.iter().map(line));
        }
        let (samples, targets) = (Samples::parse(&text).unwrap(), targets::all());
        let (report, _) = render(&samples, &targets);
        let summary = report.lines().last().unwrap().replace("Targets: ", "");
        (summary, samples.undecided(&targets).len())
    }

    #[test]
    fn a_verdict_goes_by_the_quartiles_of_paired_ratios() {
        let bare = [100, 200, 400, 800, 1000];
        let of = |ours| outcome("wss upload", &[("bare", &bare), ("ours", ours)]);
        let [met, undecided, missed] = [
            ("1 met, 0 undecided, 0 missed".into(), 0),
            ("0 met, 1 undecided, 0 missed".into(), 1),
            ("0 met, 0 undecided, 1 missed".into(), 0),
        ];
        assert_eq!(of(&[96, 10, 400, 800, 960]), met);
        assert_eq!(of(&[94, 10, 400, 800, 960]), undecided);
        assert_eq!(of(&[94, 900, 10, 10, 940]), missed);
        assert_eq!(of(&[]), missed);
    }

    #[test]
    fn a_ratio_is_to_the_fastest_rival_and_needs_all_of_them() {
        let clients = [plan::MODES, plan::RIVALS].concat();
        let figures: [&[u32]; 5] = [&[30], &[29], &[10], &[30], &[20]];
        let series: Vec<_> = clients.into_iter().zip(figures).collect();
        let of = |series| outcome("ws upload, 1 MiB", series).0;
        assert_eq!(of(&series), "1 met, 0 undecided, 1 missed");
        assert_eq!(of(&series[..4]), "0 met, 0 undecided, 2 missed");
    }

    /// A target with a slip in its name would be left out of every report.
    #[test]
    fn every_target_names_rows_of_the_plan() {
        let rows = plan::rows();
        for target in targets::all() {
            for name in names(&target) {
                assert!(rows.iter().any(|row| row.name == name), "{name}");
            }
        }
    }
}
