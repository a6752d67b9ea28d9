//! Running a test with one seed, or with many.

use std::{cell::Cell, env, error::Error, fmt::Write};

use super::sim::Sim;
use crate::{
    engine::executor::Executor,
    state::{
        error::{Failure, FailureKind, SEED_VARIABLE},
        trace::Trace,
        world::Shared,
    },
};

const TRACE_VARIABLE: &str = "SIM_TRACE";

/// Runs `test` in a new simulation, on this thread, until it ends. Other tasks are dropped then.
///
/// The run fails if the test gives an error, if any task panics, or if the test cannot end. With
/// `SIM_TRACE=1` in the environment, every event is printed to standard error.
pub fn run(
    seed: u64,
    test: impl AsyncFnOnce(Sim) -> Result<(), Box<dyn Error>>,
) -> Result<Trace, Failure> {
    let prints = env::var_os(TRACE_VARIABLE).is_some_and(|value| !value.is_empty() && value != "0");
    let shared = Shared::new(seed, prints);
    let (sim, outcome) = (Sim(shared.clone()), Cell::new(Ok(())));
    let test = Box::pin(async { outcome.set(test(sim).await) });
    let mut executor = Executor::new(shared.clone(), test);
    let ended = executor.run().and_then(|()| {
        let outcome = outcome.replace(Ok(()));
        outcome.map_err(|error| (FailureKind::Error, with_causes(&*error)))
    });
    let trace = shared.with(|world| world.trace());
    match ended {
        Ok(()) => Ok(trace),
        Err((kind, message)) => Err(Failure {
            kind,
            message,
            trace,
        }),
    }
}

/// [Runs](run) `test` with each of `seeds`, and stops at the first that fails.
///
/// With `SIM_SEED=N` in the environment it runs that seed alone, which replays a failure.
pub fn search(
    seeds: impl IntoIterator<Item = u64>,
    mut test: impl AsyncFnMut(Sim) -> Result<(), Box<dyn Error>>,
) -> Result<(), Failure> {
    if let Some(text) = env::var_os(SEED_VARIABLE).filter(|text| !text.is_empty()) {
        let seed = text.to_str().and_then(|text| text.parse().ok());
        let seed =
            seed.ok_or_else(|| no_seed(format!("{SEED_VARIABLE} is {text:?}, not a seed")))?;
        return run(seed, test).map(drop);
    }
    let mut seeds = seeds.into_iter().peekable();
    if seeds.peek().is_none() {
        return Err(no_seed("there are no seeds to try".into()));
    }
    seeds.try_for_each(|seed| run(seed, &mut test).map(drop))
}

fn no_seed(message: String) -> Failure {
    Failure {
        kind: FailureKind::NoSeed,
        message,
        trace: Shared::new(0, false).with(|world| world.trace()),
    }
}

fn with_causes(mut error: &dyn Error) -> String {
    let mut text = error.to_string();
    while let Some(cause) = error.source() {
        let _ = write!(text, ": {cause}");
        error = cause;
    }
    text
}
