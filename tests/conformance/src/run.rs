//! Running one trial under its watchdog, and judging the result.

use std::pin::pin;

use futures::future::{Either, select};
use platform_peer::Control;

use crate::{
    Backend, Outcome, Report, Trial,
    check::{Check, Stop},
    lab::Lab,
};

impl Trial {
    /// Runs the case on any executor, in wasm too. `control` leads to a peer whose authority the
    /// backend trusts.
    ///
    /// The watchdog runs on the peer's clock. It cannot end a poll that never returns, nor catch a
    /// panic: `native::run` does both.
    pub async fn run(self, backend: &Backend, control: &Control) -> Report {
        let undeclared = Report::if_undeclared(self, &backend.transports);
        let outcome = match (backend.stray_deviation(), undeclared) {
            (Some(case), _) => Outcome::Failed(format!(
                "the backend lists a deviation for `{case}`, which is no case on those transports"
            )),
            (_, Some(report)) => return report,
            _ => self.judge(backend, self.watched(backend, control).await),
        };
        Report::new(self, outcome)
    }

    async fn watched(self, backend: &Backend, control: &Control) -> Check {
        let lab = Lab::new(backend, control, self.transport());
        // The watchdog goes first, or its own wake-up would rescue a case that has lost one.
        match select(
            pin!(control.sleep(backend.patience)),
            (self.case.body)(&lab),
        )
        .await
        {
            Either::Left((time, _)) => time.map_err(Stop::from).and(Err(lab.hang())),
            Either::Right((result, _)) => result,
        }
    }

    fn judge(self, backend: &Backend, result: Check) -> Outcome {
        match (result, backend.deviation(self)) {
            (Ok(()), Some(known)) if !known.intermittent => Outcome::Failed(format!(
                "it passes, but is listed as a deviation ({}): take it off the list",
                known.reason
            )),
            (Ok(()), _) => Outcome::Passed,
            (Err(Stop::NotApplicable(why)), _) => Outcome::NotApplicable(why),
            (Err(Stop::Setup(why)), _) => Outcome::Failed(format!("cannot run the case: {why}")),
            (Err(Stop::Broken { expected, seen }), known) => {
                let failure = format!("expected {expected}, but saw {seen}");
                match known {
                    Some(known) if failure.contains(&known.symptom) => {
                        Outcome::KnownDeviation(format!("{} ({failure})", known.reason))
                    }
                    Some(known) => Outcome::Failed(format!(
                        "{failure}; its deviation covers only a failure with \"{}\"",
                        known.symptom
                    )),
                    None => Outcome::Failed(failure),
                }
            }
        }
    }
}
