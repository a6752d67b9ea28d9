//! What each host has, lacks, and is known to get wrong. docs/hosts.md says the same to users.

use std::time::Duration;

use backend_wasm::WasmPlatform;
use platform_conformance::{
    Backend, Capability, Deviation,
    Transport::{self, Tcp, WebRtc, WebTransport, Ws, Wss},
    Trial,
};
use platform_core::Need;

const WEBSOCKETS: &[Transport] = &[Ws, Wss];

/// The backend that `trial` is to judge on `host`, if there is such a host.
pub(crate) fn backend(host: &str, trial: Trial) -> Option<Backend> {
    let backend = Backend::new(WasmPlatform::new().isolated())
        .must_honour(&[Need::Subprotocols, Need::Messages], WEBSOCKETS);
    Some(match host {
        "node" => runtime(backend).must_honour(&[Need::KeepAlive], Transport::ALL),
        "node-oldest" => runtime(backend),
        "bun" => bun(runtime(backend)),
        "deno" => deno(runtime(backend)),
        "chromium" | "chromium-no-v1" => chromium(page(backend)),
        "chromium-worker" => chromium(worker(backend)),
        "firefox" => firefox(page(backend), trial),
        "firefox-worker" => firefox(worker(backend), trial),
        _ => return None,
    })
}

fn runtime(backend: Backend) -> Backend {
    backend
        .transports(&[Tcp, Transport::Tls, Ws, Wss])
        .must_honour(&[Need::Alpn, Need::Pin], Transport::ALL)
        .must_honour(&[Need::Headers, Need::KeepAlive], WEBSOCKETS)
}

fn worker(backend: Backend) -> Backend {
    backend
        .transports(&[Ws, Wss, WebTransport])
        .lacks(Capability::SlowsPeer, WEBSOCKETS)
        .lacks(Capability::TellsCauses, &[Ws, Wss, WebTransport])
}

fn page(backend: Backend) -> Backend {
    worker(backend).transports(&[Ws, Wss, WebRtc, WebTransport])
}

fn deno(backend: Backend) -> Backend {
    let reason = "after the peer's FIN, Deno fails a write that has to wait";
    let deviation = Deviation::new("drop_when_finished_loses_nothing", reason).on(&[Tcp]);
    // On a busy machine the path may not be full yet, so that no write has to wait.
    backend.deviates(deviation.failing_with("EPIPE").intermittent())
}

fn bun(backend: Backend) -> Backend {
    let reason = "Bun's TLS cannot send once the peer has sent close_notify";
    let deviation = |case| Deviation::new(case, reason).on(&[Transport::Tls]);
    let refused = |case| deviation(case).failing_with("this runtime cannot send");
    let crossing = deviation("both_ends_may_cross").failing_with("the end Some(Reset)");
    backend
        .deviates(refused("sending_goes_on_after_the_peers_end"))
        .deviates(refused("drop_when_finished_loses_nothing"))
        .deviates(crossing.intermittent())
}

fn chromium(backend: Backend) -> Backend {
    let reason = "Chromium tries only the first address of a name";
    let name = Deviation::new("a_name_is_dialled", reason).failing_with("no session");
    let reason = "Chromium may give a session up before its next probe is due";
    let outage = Deviation::new("a_short_outage_loses_nothing", reason);
    let outage = outage.failing_with("the session was lost").intermittent();
    backend
        .deviates(name.on(&[WebTransport]))
        .deviates(outage.on(&[WebTransport]))
}

fn firefox(backend: Backend, trial: Trial) -> Backend {
    let reason = "Firefox fails a stream's reading too when the peer sends STOP_SENDING";
    let stop = Deviation::new("the_peer_can_stop_our_sending", reason).on(&[WebTransport]);
    let backend = backend.deviates(stop.failing_with("reset by the peer"));

    let (reason, symptom, transports) = match trial.case() {
        "a_dropped_dial_frees_its_socket" => (
            "Firefox keeps the socket of a handshake that has no answer",
            "expected the socket to close",
            Transport::ALL,
        ),
        "reset_after_our_end_stops_the_peer" => (
            "Firefox sends no STOP_SENDING",
            "reach Done",
            &[WebTransport][..],
        ),
        _ => return backend,
    };
    let hang = Deviation::new(trial.case(), reason).failing_with(symptom);
    // Only the watchdog ends these trials, and it must do so before QUIC's idle time-out.
    backend
        .deviates(hang.on(transports))
        .patience(Duration::from_secs(15))
}
