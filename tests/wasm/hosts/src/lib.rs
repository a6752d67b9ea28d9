//! The conformance suite as a wasm module. `conformance.js` runs it, and carries its orders to the
//! reference peer outside the backend under test.

mod declarations;

use std::sync::OnceLock;

use futures::{StreamExt, future, stream};
use platform_conformance::{
    Backend, Trial,
    peer::{Control, Inbox},
    trials,
};

/// Most of a trial's time is spent waiting, and each has listeners of its own.
const AT_ONCE: usize = 8;

static INBOX: OnceLock<Inbox> = OnceLock::new();

backend_wasm::import! {
    from "suite";
    fn order(message: &str);
    fn started(trial: &str);
    fn finished(trial: &str, line: &str);
    fn done();
}

/// Whether the trial mostly waits, in some host, for a time-out or for an outage to pass. Those
/// all run from the start, beside the others, so that they neither hold those up nor end long after.
fn is_long(trial: Trial) -> bool {
    const BAD_NETWORKS: u8 = 26;
    const KEEP_ALIVE: u8 = 29;
    const CASES: [&str; 4] = [
        "a_peer_that_vanishes_resets_the_connection",
        "close_ends_without_a_fin_ack",
        "clean_up_advances_through_any_handle",
        "a_dropped_dial_frees_its_socket",
    ];
    matches!(trial.rule().number, BAD_NETWORKS | KEEP_ALIVE) || CASES.contains(&trial.case())
}

async fn run_trial(trial: Trial, backend: Backend, control: &Control) {
    let name = trial.to_string();
    started(&name);
    finished(&name, &trial.run(&backend, control).await.line());
}

backend_wasm::export! {
    fn run(host: String, filter: String) -> Result<(), String> {
        let chosen: Option<Vec<_>> = trials()
            .filter(|trial| trial.to_string().contains(&filter))
            .map(|trial| Some((trial, declarations::backend(&host, trial)?)))
            .collect();
        let chosen = chosen.ok_or(format!("unknown host {host}"))?;
        let (long, short): (Vec<_>, Vec<_>) = chosen.into_iter().partition(|(trial, _)| is_long(*trial));
        let (control, inbox) = Control::over_messages(order);
        INBOX.set(inbox).map_err(|_| "the suite has already run")?;
        backend_wasm::spawn_local(async move {
            let start = |(trial, backend)| run_trial(trial, backend, &control);
            let long = stream::iter(long).for_each_concurrent(None, start);
            let short = stream::iter(short).for_each_concurrent(AT_ONCE, start);
            future::join(long, short).await;
            done();
        });
        Ok(())
    }

    fn answer(message: String) -> Result<(), String> {
        let inbox = INBOX.get().ok_or("the suite is not running")?;
        inbox.deliver(message.as_bytes()).map_err(|error| error.to_string())
    }
}
