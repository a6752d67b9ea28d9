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
    let backend = Backend::new(WasmPlatform::new()).with_requests(WasmPlatform::new());
    Some(match host {
        "node" => runtime(backend).honours(&[Need::KeepAlive], Transport::ALL),
        "bun" => runtime(backend),
        "deno" => deno(runtime(backend)),
        "chromium" | "chromium-no-v1" => page(backend),
        "chromium-worker" => worker(backend),
        "firefox" => firefox(page(backend), trial),
        "firefox-worker" => firefox(worker(backend), trial),
        _ => return None,
    })
}

fn runtime(backend: Backend) -> Backend {
    backend
        .transports(&[Tcp, Transport::Tls, Ws, Wss])
        .honours(&[Need::Alpn, Need::Pin], Transport::ALL)
        .honours(&[Need::KeepAlive], WEBSOCKETS)
}

fn worker(backend: Backend) -> Backend {
    backend
        .transports(&[Ws, Wss, WebTransport])
        .lacks(Capability::SlowsPeer, WEBSOCKETS)
        .lacks(Capability::TellsCauses, &[Ws, Wss, WebTransport])
        .lacks(Capability::SendsHeaders, WEBSOCKETS)
}

fn page(backend: Backend) -> Backend {
    worker(backend).transports(&[Ws, Wss, WebRtc, WebTransport])
}

fn deno(backend: Backend) -> Backend {
    let reason = "after the peer's FIN, Deno fails a write that has to wait";
    let deviation = Deviation::new("drop_when_finished_loses_nothing", reason).on(&[Tcp]);
    backend.deviates(deviation.failing_with("EPIPE"))
}

fn firefox(backend: Backend, trial: Trial) -> Backend {
    const CASE: &str = "a_dropped_dial_frees_its_socket";
    let reason = "Firefox keeps the socket of a handshake that has no answer";
    let deviation = Deviation::new(CASE, reason).failing_with("expected the socket to close");
    let backend = backend.deviates(deviation);
    // Only the watchdog ends these trials, and it must do so before Firefox's own time-outs.
    match trial.case() {
        CASE => backend.patience(Duration::from_secs(15)),
        _ => backend,
    }
}
