//! The result of one trial.

use std::fmt;

use crate::{Transport, Trial};

/// How a trial came out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The backend kept the rule.
    Passed,
    /// It did not. The text says what was expected and what was seen.
    Failed(String),
    /// The backend declares that it lacks what the case needs, which the text names.
    NotApplicable(String),
    /// It failed as the backend said it would. The text has the reason and the failure.
    KnownDeviation(String),
}

/// A trial and its outcome. It prints as a sentence that names the rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// What was run.
    pub trial: Trial,
    /// How it came out.
    pub outcome: Outcome,
}

impl Report {
    /// A report made by a runner, as for a trial that trapped its wasm instance.
    pub fn new(trial: Trial, outcome: Outcome) -> Self {
        Self { trial, outcome }
    }

    /// The report of a trial on a transport that is not among `declared`, if it is one.
    pub(crate) fn if_undeclared(trial: Trial, declared: &[Transport]) -> Option<Self> {
        let transport = trial.transport().filter(|t| !declared.contains(t))?;
        let why = format!("the backend has no {}", transport.name());
        Some(Self::new(trial, Outcome::NotApplicable(why)))
    }

    /// Whether the outcome is [`Outcome::Failed`].
    pub fn failed(&self) -> bool {
        matches!(self.outcome, Outcome::Failed(_))
    }

    fn status_and_detail(&self) -> (&'static str, &str) {
        match &self.outcome {
            Outcome::Passed => ("passed", ""),
            Outcome::Failed(detail) => ("failed", detail),
            Outcome::NotApplicable(detail) => ("not applicable", detail),
            Outcome::KnownDeviation(detail) => ("known deviation", detail),
        }
    }

    /// One line for a program to read, with tabs between the rule's number, its title, the transport,
    /// the case, the outcome and its text.
    pub fn line(&self) -> String {
        let (rule, (status, detail)) = (self.trial.rule(), self.status_and_detail());
        let (column, case) = (self.trial.column(), self.trial.case());
        let detail = detail.replace(char::is_control, " ");
        let (number, title) = (rule.number, rule.title);
        format!("{number}\t{title}\t{column}\t{case}\t{status}\t{detail}")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (trial, rule, (status, detail)) =
            (self.trial, self.trial.rule(), self.status_and_detail());
        write!(
            f,
            "rule {} ({}), {trial}: {status}",
            rule.number, rule.title
        )?;
        match detail {
            "" => Ok(()),
            _ => write!(f, ": {detail}"),
        }
    }
}
