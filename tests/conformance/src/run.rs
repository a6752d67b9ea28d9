//! Running one trial under its watchdog, and judging the result.

use platform_peer::Control;

use crate::{
    Backend, Outcome, Report, Trial,
    check::{Check, Stop},
    lab::Lab,
    watchdog::watch,
};

impl Trial {
    /// Runs the case on any executor, in wasm too. `control` leads to a peer whose authority the
    /// backend trusts.
    ///
    /// The watchdog runs on the peer's clock. It cannot end a poll that never returns, nor catch a
    /// panic: `native::run` does both.
    pub async fn run(self, backend: &Backend, control: &Control) -> Report {
        self.run_with_heartbeat(backend, control, || {}).await
    }

    /// Calls `heartbeat` several times in each span of the patience, unless the thread is blocked.
    pub(crate) async fn run_with_heartbeat(
        self,
        backend: &Backend,
        control: &Control,
        heartbeat: impl Fn(),
    ) -> Report {
        if let Some(case) = backend.stray_deviation() {
            let failure = format!(
                "the backend lists a deviation for `{case}`, which is no case on those transports"
            );
            return Report::new(self, Outcome::Failed(failure));
        }
        if let Some(report) = Report::if_undeclared(self, &backend.transports) {
            return report;
        }
        let lab = Lab::new(backend, control, self.transport());
        let case = (self.case.body)(&lab);
        let result = match watch(case, &lab.progress, backend.patience, control, heartbeat).await {
            Ok(Some(result)) => result,
            Ok(None) => Err(lab.hang()),
            Err(error) => Err(error.into()),
        };
        Report::new(self, self.judge(backend, result))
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
