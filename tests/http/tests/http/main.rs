//! platform-http on the native backends and on the simulator.

mod early;
mod faults;
mod native;
mod sim;

use http_conformance::{CASES, Host};

/// Runs every case, and fails with all that did.
async fn run_cases(host: &Host) {
    let mut failures = Vec::new();
    for case in CASES.iter().filter(|case| case.applies_to(host)) {
        failures.extend(case.run(host).await.err().map(|error| format!("{error:#}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
