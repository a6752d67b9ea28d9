//! The conformance macro, as another project calls it.

use backend_tokio::{Builder, Tokio};
use platform_conformance::Backend;
use platform_core::{Policy, Transport};

platform_conformance::suite! {
    transports: [tcp, tls, ws, wss],
    block_on: |case| {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all().build().unwrap().block_on(case)
    },
    backend: |authority| {
        // Inside the workspace, other crates turn these two on.
        let policy = Policy::default().forbid(Transport::WebRtcDirect).forbid(Transport::WebTransport);
        let builder = Builder::new(Tokio::current().unwrap()).policy(policy).without_system_roots();
        Backend::new(builder.add_roots_pem(authority).unwrap().build())
    },
}
