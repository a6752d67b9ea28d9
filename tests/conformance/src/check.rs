//! How a case states what it expects. Nothing here panics, since a panic ends a wasm instance.

use std::fmt::{Debug, Display};

use platform_core::OptionError;
use platform_peer::ControlError;

pub(crate) type Check<T = ()> = Result<T, Stop>;

/// Why a case did not reach its end.
#[derive(Debug)]
pub(crate) enum Stop {
    /// The backend broke the rule.
    Broken { expected: String, seen: String },
    /// The backend declares that it lacks what the case needs.
    NotApplicable(String),
    /// The case could not be set up, which no deviation excuses.
    Setup(String),
}

impl Stop {
    pub(crate) fn broken(expected: impl Display, seen: impl Display) -> Self {
        Self::Broken {
            expected: expected.to_string(),
            seen: seen.to_string(),
        }
    }
}

impl From<ControlError> for Stop {
    fn from(error: ControlError) -> Self {
        Self::Setup(error.to_string())
    }
}

impl From<OptionError> for Stop {
    fn from(error: OptionError) -> Self {
        Self::Setup(error.to_string())
    }
}

/// `expected` completes "expected …", and `seen` is shown if that does not hold.
pub(crate) fn ensure(holds: bool, expected: &str, seen: impl Debug) -> Check {
    if holds {
        return Ok(());
    }
    Err(Stop::broken(expected, format_args!("{seen:?}")))
}

/// `what` completes "expected … to be".
pub(crate) fn equal<T: PartialEq + Debug>(what: &str, seen: T, expected: T) -> Check {
    if seen == expected {
        return Ok(());
    }
    ensure(false, &format!("{what} to be {expected:?}"), seen)
}

pub(crate) trait Succeed<T> {
    /// `what` completes "expected … to succeed".
    fn succeeds(self, what: &str) -> Check<T>;
}

impl<T, E: Display> Succeed<T> for Result<T, E> {
    fn succeeds(self, what: &str) -> Check<T> {
        self.map_err(|error| Stop::broken(format!("{what} to succeed"), format!("\"{error}\"")))
    }
}
