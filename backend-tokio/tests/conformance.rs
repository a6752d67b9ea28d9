//! The conformance suite, on tokio.

use backend_tokio::{Builder, Tokio};
use platform_conformance::Backend;

platform_conformance::suite! {
    transports: [tcp, tls, ws, wss, #[cfg(feature = "webrtc")] webrtc, #[cfg(feature = "webtransport")] webtransport],
    block_on: |case| tokio::runtime::Runtime::new().unwrap().block_on(case),
    backend: |authority| {
        let builder = Builder::new(Tokio::current().unwrap()).without_system_roots();
        let platform = builder.add_roots_pem(authority).unwrap().build();
        Backend::new(platform)
    },
}
