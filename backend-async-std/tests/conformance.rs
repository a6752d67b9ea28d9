//! The conformance suite, on async-std.

use backend_async_std::AsyncStdPlatform;
use platform_conformance::{Backend, Transport};
use platform_core::Need;

platform_conformance::suite! {
    transports: [tcp, tls, ws, wss, #[cfg(feature = "webrtc")] webrtc, #[cfg(feature = "webtransport")] webtransport],
    block_on: async_std::task::block_on,
    backend: |authority| {
        let builder = AsyncStdPlatform::builder().without_system_roots();
        let platform = builder.add_roots_pem(authority).unwrap().build();
        let needs = [Need::Alpn, Need::Pin, Need::Proxy, Need::KeepAlive];
        Backend::new(platform.clone()).with_requests(platform).honours(&needs, Transport::ALL)
    },
}
