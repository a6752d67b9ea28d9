//! Running a test with one seed, or with many.

use std::{
    cell::Cell,
    env,
    error::Error,
    fmt::Write,
    thread,
    time::{Duration, Instant},
};

use super::{replay, sim::Sim};
use crate::{
    engine::executor::{Executor, TOKIO_ADVICE},
    state::{
        error::{Failure, FailureKind, Replay, SEED_VARIABLE},
        trace::{Keeping, Trace},
        world::Shared,
    },
};

const TRACE_VARIABLE: &str = "SIM_TRACE";

/// Virtual time outruns a real thread. So a failure waits this long for one, which may be its cause.
const WAIT_FOR_THREADS: Duration = Duration::from_millis(100);
const THREAD_ADVICE: &str = "No seed decides when a thread runs, so this does not replay. \
    Spawn and sleep through the platform";

/// Runs `test` in a new simulation, on this thread, until it ends. Other tasks are dropped then.
///
/// The run fails if the test gives an error, if any task panics, if the test cannot end, or if another
/// thread takes part. With `SIM_TRACE=1` in the environment, every event is printed to standard error.
/// An event shows the first 64 bytes of a write, and leaves out the platform's own handshakes.
///
/// The seed decides which task runs next, each packet's jitter and loss, where one write in eight is cut in
/// two, WebSocket masks, each host's random bytes, and the faults that are left to it.
pub fn run(
    seed: u64,
    test: impl AsyncFnOnce(Sim) -> Result<(), Box<dyn Error>>,
) -> Result<Trace, Failure> {
    attempt(seed, keeping(false), true, test).outcome
}

/// [Runs](run) `test` with each of `seeds`, and stops at the first that fails.
///
/// It runs that seed again, up to 20 times, and offers it for a replay only if each run is the same.
/// Otherwise the failure is [`Unrepeatable`](FailureKind::Unrepeatable), and shows where two runs part.
///
/// With `SIM_SEED=N` in the environment it runs that seed alone and once, which replays a failure.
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
    for seed in seeds {
        let first = attempt(seed, keeping(true), true, &mut test);
        if let Err(failure) = &first.outcome {
            return Err(replay::check(failure.clone(), &first, &mut test));
        }
    }
    Ok(())
}

fn keeping(has_history: bool) -> Keeping {
    let prints = env::var_os(TRACE_VARIABLE).is_some_and(|value| !value.is_empty() && value != "0");
    Keeping {
        prints,
        has_history,
    }
}

/// A run that is over.
pub(super) struct Attempt {
    pub(super) outcome: Result<Trace, Failure>,
    pub(super) shared: Shared,
    pub(super) polls: u64,
}

pub(super) fn attempt(
    seed: u64,
    keeping: Keeping,
    waits_for_threads: bool,
    test: impl AsyncFnOnce(Sim) -> Result<(), Box<dyn Error>>,
) -> Attempt {
    let shared = Shared::new(seed, keeping);
    let (sim, outcome) = (Sim(shared.clone()), Cell::new(Ok(())));
    let test = Box::pin(async { outcome.set(test(sim).await) });
    let mut executor = Executor::new(shared.clone(), test);
    let mut ended = executor.run().and_then(|()| {
        let outcome = outcome.replace(Ok(()));
        outcome.map_err(|error| (FailureKind::Error, with_causes(&*error)))
    });
    // The test went on without what it had asked for, so any other outcome may follow from that.
    if let Some(slip) = shared.with(|world| world.slip.take()) {
        ended = Err((FailureKind::Error, slip.to_string()));
    }
    if ended.is_err() && waits_for_threads {
        let began = Instant::now();
        while shared.home().intrusion().is_none() && began.elapsed() < WAIT_FOR_THREADS {
            thread::sleep(Duration::from_millis(1));
        }
    }
    if let Some(intrusion) = shared.home().intrusion() {
        let own = ended.err().map(|(_, why)| format!("{why}; and "));
        let message = format!(
            "{}{intrusion}. {THREAD_ADVICE}. {TOKIO_ADVICE}",
            own.unwrap_or_default()
        );
        ended = Err((FailureKind::Unrepeatable, message));
    }
    // What tasks do as they are dropped is no part of the trace, and must not hide an earlier failure.
    let (trace, polls) = (shared.with(|world| world.end_trace()), executor.polls());
    let outcome = match ended.and(executor.finish()) {
        Ok(()) => Ok(trace),
        Err((kind, message)) => Err(failure(kind, message, trace)),
    };
    Attempt {
        outcome,
        shared,
        polls,
    }
}

fn failure(kind: FailureKind, message: String, trace: Trace) -> Failure {
    Failure {
        kind,
        message,
        trace,
        replay: Replay::Untried,
    }
}

fn no_seed(message: String) -> Failure {
    let trace = Shared::new(0, Keeping::default()).with(|world| world.end_trace());
    failure(FailureKind::NoSeed, message, trace)
}

fn with_causes(mut error: &dyn Error) -> String {
    let mut text = error.to_string();
    while let Some(cause) = error.source() {
        let _ = write!(text, ": {cause}");
        error = cause;
    }
    text
}
