//! What each host has, lacks, and is known to get wrong. docs/hosts.md says the same to users.

use backend_wasm::WasmPlatform;
use platform_conformance::{
    Backend, Capability, Deviation,
    Transport::{self, Tcp, WebRtc, Ws, Wss},
};

const WEBSOCKETS: &[Transport] = &[Ws, Wss];

pub(crate) fn backend(host: &str) -> Option<Backend> {
    let backend = Backend::new(WasmPlatform::new());
    Some(match host {
        "node" | "bun" => backend.transports(&[Tcp, Ws, Wss]),
        "deno" => backend.transports(&[Tcp, Ws, Wss]).deviates(
            Deviation::new(
                "drop_when_finished_loses_nothing",
                "after the peer's FIN, Deno fails a write that has to wait",
            )
            .on(&[Tcp]),
        ),
        "chromium" | "chromium-no-v1" | "firefox" => {
            browser(backend).transports(&[Ws, Wss, WebRtc])
        }
        "chromium-worker" => browser(backend).transports(WEBSOCKETS),
        _ => return None,
    })
}

fn browser(backend: Backend) -> Backend {
    backend
        .lacks(Capability::SlowsPeer, WEBSOCKETS)
        .lacks(Capability::TellsCauses, WEBSOCKETS)
}
