//! The conformance suite, on async-std.

use backend_async_std::AsyncStdPlatform;
use platform_conformance::{Backend, Transport};
use platform_core::Need::{Alpn, Headers, KeepAlive, Messages, Pin, Proxy, Subprotocols};

platform_conformance::suite! {
    transports: [tcp, tls, ws, wss, #[cfg(feature = "webrtc")] webrtc, #[cfg(feature = "webtransport")] webtransport],
    block_on: async_std::task::block_on,
    backend: |authority| {
        let builder = AsyncStdPlatform::builder().without_system_roots();
        let platform = builder.add_roots_pem(authority).unwrap().build();
        let needs = [Headers, Subprotocols, Alpn, Pin, KeepAlive, Proxy, Messages];
        Backend::new(platform).must_honour(&needs, Transport::ALL)
    },
}
