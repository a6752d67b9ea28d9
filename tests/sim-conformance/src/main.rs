//! Runs the conformance suite on the simulator, and prints a report line for each trial.
//!
//! Usage: `sim-conformance native|browser [FILTER]`.

mod local;
mod peer;

use std::{env, error::Error, time::Duration};

use backend_sim::{Link, SetupError, Sim, SimPlatform};
use platform_conformance::{
    Backend, Capability, Deviation, Outcome, Report,
    Transport::{Tcp, Tls, WebRtc, WebTransport, Ws, Wss},
    Trial, trials,
};
use platform_core::Need;

use crate::local::Tasks;

#[derive(Clone, Copy)]
enum Host {
    Native,
    Browser,
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let host = match arguments.next().as_deref() {
        Some("native") => Host::Native,
        Some("browser") => Host::Browser,
        _ => return Err("usage: sim-conformance native|browser [FILTER]".into()),
    };
    let (filter, links) = (arguments.next().unwrap_or_default(), links()?);
    for trial in trials().filter(|trial| trial.to_string().contains(&filter)) {
        let mut reports = (0..)
            .zip(links)
            .map(|(seed, link)| judge(trial, host, link, seed));
        let unusual = reports.find(|report| report.outcome != Outcome::Passed);
        let report = unusual.unwrap_or(Report::new(trial, Outcome::Passed));
        println!("{}", report.line());
    }
    Ok(())
}

/// A case must pass on each: one like loopback, and one with jitter and a bottleneck. The cases watch
/// for 100 ms, so a much slower link would only weaken them.
fn links() -> Result<[Link; 2], SetupError> {
    let slow = Link::new(Duration::from_millis(1)).with_jitter(Duration::from_millis(2));
    Ok([
        Link::new(Duration::from_micros(50)).with_buffer(2 << 20)?,
        slow.with_bandwidth(50_000_000)?,
    ])
}

fn judge(trial: Trial, host: Host, link: Link, seed: u64) -> Report {
    let mut outcome = None;
    let run = backend_sim::run(seed, async |sim| {
        let (platform, backend) = declare(&sim, host)?;
        // The cases dial loopback, so the peer is on the same machine.
        sim.set_link(&platform, &platform, link);
        let tasks = Tasks::default();
        let control = peer::start(&sim, platform.isolated(), link, &tasks);
        let case = async move { trial.run(&backend, &control).await };
        outcome = Some(tasks.run_until(case).await.outcome);
        Ok(())
    });
    let outcome = match (run, outcome) {
        (Err(failure), _) => Outcome::Failed(failure.to_string()),
        (_, Some(Outcome::Failed(why))) => Outcome::Failed(format!("with seed {seed}, {why}")),
        (_, outcome) => outcome.expect("a run that passes has ended its case"),
    };
    Report::new(trial, outcome)
}

fn no_records(case: &str) -> Deviation {
    let reason = "simulated TLS has no records, so the peer cannot damage or cut one";
    Deviation::new(case, reason).failing_with("expected the input to end, but saw a hang")
}

fn declare(sim: &Sim, host: Host) -> Result<(SimPlatform, Backend), SetupError> {
    let platform = match host {
        Host::Native => sim.host("machine")?,
        Host::Browser => sim.browser("machine")?,
    };
    let backend = Backend::new(platform.clone())
        .must_honour(&[Need::Subprotocols, Need::Messages], &[Ws, Wss]);
    let backend = match host {
        Host::Native => backend
            .transports(&[Tcp, Tls, Ws, Wss, WebRtc, WebTransport])
            .must_honour(
                &[
                    Need::Headers,
                    Need::Alpn,
                    Need::Pin,
                    Need::KeepAlive,
                    Need::Proxy,
                ],
                &[Tcp, Tls, Ws, Wss],
            )
            .deviates(no_records("an_end_with_no_close_notify_is_a_reset"))
            .deviates(no_records("a_damaged_record_is_a_protocol_reset")),
        Host::Browser => backend
            .transports(&[Ws, Wss, WebRtc, WebTransport])
            .lacks(Capability::SlowsPeer, &[Ws, Wss])
            .lacks(Capability::TellsCauses, &[Ws, Wss, WebTransport]),
    };
    Ok((platform, backend))
}
