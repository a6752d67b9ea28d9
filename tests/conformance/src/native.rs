//! Running a trial as a test, with a peer in the same process.

use std::{
    any::Any,
    env,
    fs::OpenOptions,
    io::{self, Write},
    path::Path,
    pin::Pin,
    sync::{
        LazyLock,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use platform_peer::Peer;

use crate::{Backend, Outcome, Report, Transport, Trial, trials};

/// A case, for the backend's executor to run to its end. It is not `Send`.
pub type Task = Pin<Box<dyn Future<Output = ()>>>;

/// If this variable names a folder, each test adds its report's line to a file there, named for
/// the package under test. `cargo xtask` makes its table of them.
const REPORT_DIR: &str = "CONFORMANCE_REPORT_DIR";

/// The case that holds a backend to its list of transports. Its test also reports the trials of
/// the other transports, which have no tests.
const TRANSPORTS_CASE: &str = "supports_agrees_with_the_dials";

static PEER: LazyLock<io::Result<Peer>> = LazyLock::new(Peer::start);

/// How long the backend may take to be made, before its own patience is known.
const START_LIMIT: Duration = Duration::from_secs(120);

/// What the case's thread tells the test's.
enum Event {
    Alive { patience: Duration },
    Ended(Outcome),
}

/// Runs one trial on a thread of its own, so that a panic or a poll that never returns is a
/// failure like any other.
///
/// `backend` is called inside `block_on`, with the PEM certificate of the authority to trust.
pub fn run(
    trial: Trial,
    block_on: impl FnOnce(Task) + Send + 'static,
    backend: impl FnOnce(&str) -> Backend + Send + 'static,
) -> Report {
    let outcome = supervise(trial, block_on, backend).unwrap_or_else(Outcome::Failed);
    Report::new(trial, outcome)
}

fn supervise(
    trial: Trial,
    block_on: impl FnOnce(Task) + Send + 'static,
    backend: impl FnOnce(&str) -> Backend + Send + 'static,
) -> Result<Outcome, String> {
    let peer = PEER.as_ref();
    let peer = peer.map_err(|error| format!("cannot start the peer: {error}"))?;
    let (sender, events) = mpsc::channel();
    let task = move || async move {
        let backend = backend(peer.ca_pem());
        let patience = backend.patience;
        let heartbeat = || drop(sender.send(Event::Alive { patience }));
        heartbeat();
        let control = peer.control();
        let report = trial
            .run_with_heartbeat(&backend, &control, heartbeat)
            .await;
        drop(backend);
        let _ = sender.send(Event::Ended(report.outcome));
    };
    let thread = thread::Builder::new()
        .name(trial.to_string())
        .spawn(move || block_on(Box::pin(task())))
        .map_err(|error| format!("cannot start a thread: {error}"))?;
    let mut limit = START_LIMIT;
    loop {
        match events.recv_timeout(limit) {
            Ok(Event::Alive { patience }) => limit = patience.saturating_mul(2),
            Ok(Event::Ended(outcome)) => return Ok(outcome),
            Err(RecvTimeoutError::Timeout) => {
                return Err(format!(
                    "expected every call to return, but saw the thread blocked for {limit:?}"
                ));
            }
            Err(RecvTimeoutError::Disconnected) => {
                return Err(match thread.join() {
                    Ok(()) => "`block_on` dropped the case before its end".into(),
                    Err(panic) => format!("expected no panic, but saw \"{}\"", text(&*panic)),
                });
            }
        }
    }
}

fn text(panic: &(dyn Any + Send)) -> &str {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    let literal = panic.downcast_ref::<&str>().copied();
    owned.or(literal).unwrap_or("a panic with no message")
}

fn record(package: &str, report: &Report) {
    if let Some(folder) = env::var_os(REPORT_DIR) {
        let path = Path::new(&folder).join(package);
        let file = OpenOptions::new().create(true).append(true).open(&path);
        // One write, so that the lines of parallel tests do not mix.
        file.and_then(|mut file| file.write_all((report.line() + "\n").as_bytes()))
            .unwrap_or_else(|error| panic!("cannot write to {}: {error}", path.display()));
    }
}

fn note(text: &str) {
    // `eprintln!` would be captured, and the harness would show a plain "ok".
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

fn report_undeclared(package: &str, declared: &[Transport]) {
    for &transport in Transport::ALL {
        let count = trials()
            .filter(|trial| trial.transport() == Some(transport))
            .filter_map(|trial| Report::if_undeclared(trial, declared))
            .inspect(|report| record(package, report))
            .count();
        if count > 0 {
            let name = transport.name();
            note(&format!(
                "{name}: {count} cases not applicable: the backend has no {name}"
            ));
        }
    }
}

/// For [`suite!`](crate::suite): makes a test pass or fail by its report.
#[doc(hidden)]
pub fn conclude(package: &str, declared: &[Transport], report: &Report) {
    record(package, report);
    if report.trial.case() == TRANSPORTS_CASE {
        report_undeclared(package, declared);
    }
    match report.outcome {
        Outcome::Passed => {}
        Outcome::Failed(_) => panic!("{report}"),
        _ => note(&report.to_string()),
    }
}
