//! Why a run failed, and why a step of its set-up did.

use std::fmt;

use super::trace::Trace;

/// The environment variable that replays one seed.
pub(crate) const SEED_VARIABLE: &str = "SIM_SEED";

/// A slip in a test's set-up, such as a name or a port that is taken.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(pub(crate) String);

/// The part of a [`Failure`] that code can match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FailureKind {
    /// The test gave an error, or used a host of another run.
    Error,
    /// The test or a task panicked.
    Panic,
    /// Every task waited, and no timer was set.
    Deadlock,
    /// Tasks kept waking, so that time could not move.
    Livelock,
    /// The test had not ended at its [time limit](crate::Sim::set_time_limit).
    TimeLimit,
    /// The seed does not decide the run: another thread took part, or a second run was different.
    Unrepeatable,
    /// Nothing was run: there were no seeds, or `SIM_SEED` is not a number.
    NoSeed,
}

/// A failed run. It prints its cause and the last events. One from [`search`](crate::search) also says
/// how to replay it, or why that cannot be done.
///
/// `Debug` prints the same, so a `#[test]` can return it.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
pub struct Failure {
    pub(crate) kind: FailureKind,
    pub(crate) message: String,
    pub(crate) trace: Trace,
    pub(crate) replay: Replay,
}

/// What came of running a failing seed again.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Replay {
    Untried,
    Exact,
    /// With the words that say how.
    Differs(String),
}

impl Failure {
    /// What kind of thing went wrong.
    pub fn kind(&self) -> FailureKind {
        self.kind
    }

    /// The cause, for people.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The run up to the failure, with its seed.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { message, trace, .. } = self;
        if self.kind == FailureKind::NoSeed {
            return f.write_str(message);
        }
        let (seed, elapsed) = (trace.seed(), trace.elapsed());
        writeln!(f, "seed {seed} failed after {elapsed:.3?}: {message}")?;
        write!(f, "{trace}")?;
        match &self.replay {
            Replay::Untried => Ok(()),
            Replay::Exact => write!(f, "\nreplay it with {SEED_VARIABLE}={seed}"),
            Replay::Differs(how) => write!(f, "\n{how}"),
        }
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
