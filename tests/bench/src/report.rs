//! Medians, paired ratios and verdicts, as Markdown tables.

use anyhow::{Result, bail};

use crate::targets::{Series, Target};

struct Row {
    work: String,
    client: String,
    figures: Vec<f64>,
    cpu: Vec<f64>,
}

/// Every series, with its measurements in the order of the rounds.
pub(crate) struct Samples(Vec<Row>);

impl Samples {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let mut rows: Vec<Row> = Vec::new();
        for line in text.lines() {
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
        Ok(Self(rows))
    }

    fn figures(&self, (work, client): &Series) -> &[f64] {
        let row = self
            .0
            .iter()
            .find(|row| row.work == *work && row.client == *client);
        row.map_or(&[], |row| &row.figures)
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

/// The tables, and how many targets were missed. One with no measurement is missed.
pub(crate) fn render(samples: &Samples, targets: &[Target], only: &str) -> (String, usize) {
    let mut text = String::from(
        "| Work | Client | Median (quartiles) | CPU s/GiB |\n| --- | --- | --- | --- |\n",
    );
    for row in &samples.0 {
        let figure = quartiles(&row.figures).map(spread).unwrap_or_default();
        let cpu = quartiles(&row.cpu)
            .map(|cpu| number(cpu[1]))
            .unwrap_or_default();
        text += &format!("| {} | {} | {figure} | {cpu} |\n", row.work, row.client);
    }

    text += "\n| Work | Figure | Target | Median (quartiles) | Verdict |\n| --- | --- | --- | --- | --- |\n";
    let mut missed = 0;
    for target in targets.iter().filter(|target| target.is_within(only)) {
        let (work, client) = &target.subject;
        let mut figures = samples.figures(&target.subject).to_vec();
        let mut figure = client.to_string();
        if let Some(baseline) = &target.baseline {
            let pairs = figures.iter().zip(samples.figures(baseline));
            figures = pairs.map(|(ours, theirs)| ours / theirs).collect();
            figure += " ÷ ";
            figure += if baseline.0 == *work {
                baseline.1
            } else {
                &baseline.0
            };
        }
        let goal = match (target.least.is_finite(), target.most.is_finite()) {
            (true, true) => format!("{:.2} to {}", target.least, target.most),
            (true, false) => format!("≥ {}", target.least),
            (false, _) => format!("≤ {}", target.most),
        };
        let found = quartiles(&figures);
        let met = found.is_some_and(|found| (target.least..=target.most).contains(&found[1]));
        missed += usize::from(!met);
        let found = found.map_or("not measured".into(), spread);
        let verdict = if met { "met" } else { "**missed**" };
        text += &format!("| {work} | {figure} | {goal} | {found} | {verdict} |\n");
    }
    (text + &format!("\nTargets missed: {missed}\n"), missed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::targets;

    #[test]
    fn a_verdict_goes_by_the_median_of_paired_ratios() {
        let missed = |pairs: &[(u32, u32)]| {
            let work = "wss upload (MiB/s)";
            let lines = pairs
                .iter()
                .map(|(ours, bare)| format!("{work}\tbare\t{bare}\t1\n{work}\tours\t{ours}\t1\n"));
            let samples = Samples::parse(&lines.collect::<String>()).unwrap();
            render(&samples, &targets::all(), work).1
        };
        assert_eq!(missed(&[(96, 100), (10, 500), (960, 1000)]), 0);
        assert_eq!(missed(&[(94, 100), (500, 10), (940, 1000)]), 1);
        assert_eq!(missed(&[]), 1);
    }
}
