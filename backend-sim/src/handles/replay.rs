//! Checks that a failing seed replays, before it is offered.

use std::{error::Error, fmt::Write};

use super::{
    run::{Attempt, attempt},
    sim::Sim,
};
use crate::{
    engine::panics::Quiet,
    state::{
        error::{Failure, FailureKind, Replay},
        history::History,
        trace::Keeping,
    },
};

/// A client that tosses one coin of its own passes one replay in two. So a seed is replayed as often as
/// fits in so many polls: at least once, and at most [`MOST_REPLAYS`] times.
const POLLS_FOR_REPLAYS: u64 = 1_000_000;
const MOST_REPLAYS: u64 = 20;

const CAUSES: &str = "the likely causes:
  the order of a std HashMap or HashSet
  a select! that is not biased, or a tokio watch with several receivers; `--cfg tokio_unstable` seeds tokio's
  std::time, or randomness that is not the platform's
  state that outlives a run, in a static or in the test's closure";

/// Runs the seed of `first` again, and adds to its `failure` whether that gave the same.
pub(super) fn check(
    mut failure: Failure,
    first: &Attempt,
    test: &mut impl AsyncFnMut(Sim) -> Result<(), Box<dyn Error>>,
) -> Failure {
    if failure.kind == FailureKind::Unrepeatable {
        return failure;
    }
    let _quiet = Quiet::new();
    let keeping = Keeping {
        prints: false,
        has_history: true,
    };
    for _ in 0..(POLLS_FOR_REPLAYS / first.polls.max(1)).clamp(1, MOST_REPLAYS) {
        let again = attempt(failure.trace.seed(), keeping, false, &mut *test);
        let ending = match &again.outcome {
            Err(same) if (same.kind, same.trace.hash()) == (failure.kind, failure.trace.hash()) => {
                continue;
            }
            Err(other) => format!(
                "failed after {:.3?}: {}",
                other.trace.elapsed(),
                other.message
            ),
            Ok(_) => "passed".into(),
        };
        let parting = parting(first, &again);
        failure.kind = FailureKind::Unrepeatable;
        failure.replay = Replay::Differs(format!(
            "it does not replay: another run of this seed {ending}\n{parting}\n{CAUSES}"
        ));
        return failure;
    }
    failure.replay = Replay::Exact;
    failure
}

/// The last event that two runs share, and the next of each.
fn parting(first: &Attempt, second: &Attempt) -> String {
    let take = |run: &Attempt| run.shared.with(|world| world.recorder.history.take());
    let [mut ours, mut theirs] = [first, second].map(|run| take(run).unwrap_or_default());
    let agreeing = ours.agreeing(&mut theirs);
    let line = |run: &Attempt, history: &History, place| {
        let entry = history.get(place)?;
        Some((run.shared).with(|w| w.recorder.describe(entry.at, &entry.event, &w.hosts)))
    };
    let shared = (agreeing.checked_sub(1)).and_then(|place| line(first, &ours, place));
    let next = [
        line(first, &ours, agreeing),
        line(second, &theirs, agreeing),
    ];
    let is_hidden = next[0] == next[1];
    let [next_of_first, next_of_second] = next.map(|line| line.unwrap_or("its end".into()));
    let mut text = format!(
        "where the runs part:\n  both    {}\n  first   {next_of_first}\n  second  {next_of_second}",
        shared.unwrap_or("the start".into()),
    );
    if let skipped @ 1.. = ours.skipped() {
        let _ = write!(
            text,
            "\n  the runs are long, so {skipped} events between are not kept"
        );
    } else if is_hidden {
        text += "\n  before that, tasks ran in another order, or bytes that are not shown differed";
    }
    text
}
