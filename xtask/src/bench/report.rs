//! Medians, paired ratios and verdicts, as rows of a Markdown table.
//!
//! The rule: a target is met if each of its medians reaches it, as printed. For a ratio, that is the
//! median of the rounds' own ratios in wall time.

use super::plan::{MIB, Row, Target, Trial, Work};

pub(super) const HEADER: &str = "| Work | Ours | Beside | Wall ratio | CPU ratio | Target | Result |\n\
    | --- | --- | --- | --- | --- | --- | --- |\n";

/// What one client measured in one round.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    /// Seconds on the clock, or what idle connections cost.
    pub(super) figure: f64,
    /// Seconds of the client's CPU, if the work is timed.
    pub(super) cpu: Option<f64>,
}

/// One client's turns, in the order of the rounds.
pub(super) struct Series {
    pub(super) client: &'static str,
    pub(super) turns: Vec<Turn>,
}

impl Series {
    /// In the work's unit.
    fn quartiles(&self, trial: &Trial) -> [f64; 3] {
        let (size, count) = (trial.size as f64, trial.count as f64);
        quartiles(self.turns.iter().map(|turn| match trial.work {
            Work::Upload | Work::Download => size * count / MIB as f64 / turn.figure,
            Work::RoundTrips => count / turn.figure,
            Work::IdleResident | Work::IdleHeap | Work::IdleCpu => turn.figure,
        }))
    }

    fn median(&self, trial: &Trial) -> f64 {
        self.quartiles(trial)[1]
    }

    /// The median of the rival's time over ours, round by round. Above 1, ours is the better.
    fn ratio(&self, rival: &Self, time: impl Fn(&Turn) -> Option<f64>) -> f64 {
        let pairs = self.turns.iter().zip(&rival.turns);
        quartiles(pairs.filter_map(|(ours, theirs)| Some(time(theirs)? / time(ours)?)))[1]
    }
}

/// The lower quartile, the median and the upper quartile. With no figures, they meet no target.
fn quartiles(figures: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut sorted: Vec<_> = figures.collect();
    sorted.sort_by(f64::total_cmp);
    let Some(last) = sorted.len().checked_sub(1) else {
        return [f64::NAN; 3];
    };
    [1, 2, 3].map(|quarter| {
        let at = last * quarter;
        f64::midpoint(sorted[at / 4], sorted[at.div_ceil(4)])
    })
}

fn unit(work: Work) -> &'static str {
    match work {
        Work::Upload | Work::Download => " MiB/s",
        Work::RoundTrips => " a second",
        Work::IdleResident | Work::IdleHeap => " KiB",
        Work::IdleCpu => "% of a core",
    }
}

/// Two decimals below 10, one below 100, and none from there.
fn number(value: f64) -> String {
    let decimals = usize::from(value < 10.0) + usize::from(value < 100.0);
    format!("{value:.decimals$}")
}

fn cell(figures: &[f64]) -> String {
    let numbers: Vec<_> = figures.iter().copied().map(number).collect();
    numbers.join(" / ")
}

/// One client's figures and their spread, which the table leaves out.
pub(super) fn detail(trial: &Trial, series: &Series) -> String {
    let [low, median, high] = series.quartiles(trial).map(number);
    let (client, unit) = (series.client, unit(trial.work));
    format!("{client}: {median}{unit} ({low} to {high})")
}

/// The row's line, and whether it meets its target. `measured` has the series of each of its trials.
pub(super) fn judge(row: &Row, measured: &[Vec<Series>]) -> (String, bool) {
    let [mut ours, mut theirs, mut wall, mut cpu] = [const { Vec::new() }; 4];
    let mut rivals = Vec::new();
    for (trial, series) in row.trials.iter().zip(measured) {
        let (own, others) = series.split_at(trial.ours.len());
        ours.extend(own.iter().map(|series| series.median(trial)));
        let by_speed = |a: &&Series, b: &&Series| a.median(trial).total_cmp(&b.median(trial));
        let Some(rival) = others.iter().max_by(by_speed) else {
            continue;
        };
        rivals.push(rival.client);
        theirs.push(rival.median(trial));
        for series in own.iter().filter(|_| !trial.work.is_idle()) {
            wall.push(series.ratio(rival, |turn| Some(turn.figure)));
            cpu.push(series.ratio(rival, |turn| turn.cpu));
        }
    }

    let unit = unit(row.trials[0].work);
    let (target, judged, allowed) = match row.target {
        Target::Ratio(least) => (format!("≥ {least}"), &wall, least..=f64::MAX),
        Target::AtLeast(least) => (format!("≥ {least}{unit}"), &ours, least..=f64::MAX),
        Target::AtMost(most) => (format!("≤ {most}{unit}"), &ours, 0.0..=most),
    };
    let is_allowed = |&figure: &f64| {
        number(figure)
            .parse()
            .is_ok_and(|n: f64| allowed.contains(&n))
    };
    let is_met = judged.iter().all(is_allowed);

    let mut name = row.name.clone();
    if !row.variants.is_empty() {
        name += &format!(" ({})", row.variants);
    }
    rivals.dedup();
    let mut beside = rivals.join(" / ");
    if !beside.is_empty() {
        beside += &format!(": {}", cell(&theirs));
    }
    let (ours, wall, cpu) = (cell(&ours), cell(&wall), cell(&cpu));
    let result = if is_met { "met" } else { "**missed**" };
    let line =
        format!("| {name} | {ours}{unit} | {beside} | {wall} | {cpu} | {target} | {result} |\n");
    (line, is_met)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::plan;

    /// Judges a row of one trial. Every turn takes a second of CPU, but the first client's take half.
    fn judged(name: &str, figures: &[&[f64]]) -> (String, bool) {
        let row = plan::rows().into_iter().find(|row| row.name == name);
        let row = row.unwrap();
        let clients = row.trials[0].clients().into_iter().zip(figures);
        let series = clients.enumerate().map(|(index, (client, figures))| {
            let cpu = Some(if index == 0 { 0.5 } else { 1.0 });
            let turns = figures.iter().map(|&figure| Turn { figure, cpu }).collect();
            Series { client, turns }
        });
        judge(&row, &[series.collect()])
    }

    #[test]
    fn a_ratio_is_to_the_fastest_rival_and_both_modes_must_reach_it() {
        let of = |messages| {
            judged(
                "ws upload, 1 MiB",
                &[&[1.0], messages, &[4.0], &[2.0], &[8.0]],
            )
        };
        let line = "| ws upload, 1 MiB (stream / messages) | 128 / 32.0 MiB/s | tokio-websockets: 64.0 \
            | 2.00 / 0.50 | 2.00 / 1.00 | ≥ 1 | **missed** |\n";
        assert_eq!(of(&[4.0]), (line.into(), false));
        assert!(of(&[2.0]).1);
    }

    #[test]
    fn the_verdict_goes_by_the_median_of_paired_ratios() {
        let of = |ours| judged("jsonrpsee calls in turn", &[ours, &[1.0, 2.0, 4.0]]).1;
        // The ratio of the two medians would say the opposite of each.
        assert!(of(&[1.0, 9.0, 4.0]));
        assert!(!of(&[2.0, 1.0, 8.0]));
        assert!(!of(&[]));
    }

    #[test]
    fn a_limit_is_held_to_the_figure_as_printed() {
        let of = |kib| judged("Idle TCP connection", &[&[kib], &[67.0]]);
        let line = "| Idle TCP connection | 2.00 KiB | smoldot: 67.0 |  |  | ≤ 2 KiB | met |\n";
        assert_eq!(of(2.004), (line.into(), true));
        assert!(!of(2.006).1);
    }
}
