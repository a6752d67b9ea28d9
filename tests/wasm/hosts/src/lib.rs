//! The conformance suite as a wasm module. `conformance.js` runs it, and carries its orders to the
//! reference peer outside the backend under test.

mod declarations;

use std::sync::OnceLock;

use futures::{StreamExt, stream};
use platform_conformance::{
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

backend_wasm::export! {
    fn run(host: String, filter: String) -> Result<(), String> {
        let chosen: Option<Vec<_>> = trials()
            .filter(|trial| trial.to_string().contains(&filter))
            .map(|trial| Some((trial, declarations::backend(&host, trial)?)))
            .collect();
        let mut chosen = chosen.ok_or(format!("unknown host {host}"))?;
        // The rules on bad networks and keep-alive have the longest waits, so they begin first.
        chosen.sort_by_key(|(trial, _)| !matches!(trial.rule().number, 26 | 29));
        let (control, inbox) = Control::over_messages(order);
        INBOX.set(inbox).map_err(|_| "the suite has already run")?;
        backend_wasm::spawn_local(async move {
            let control = &control;
            stream::iter(chosen)
                .for_each_concurrent(AT_ONCE, |(trial, backend)| async move {
                    let name = trial.to_string();
                    started(&name);
                    finished(&name, &trial.run(&backend, control).await.line());
                })
                .await;
            done();
        });
        Ok(())
    }

    fn answer(message: Vec<u8>) -> Result<(), String> {
        let inbox = INBOX.get().ok_or("the suite is not running")?;
        inbox.deliver(&message).map_err(|error| error.to_string())
    }
}
