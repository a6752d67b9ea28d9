// Only type-checked: what the package's name means to a bundler. An `any` would fail the marked lines.

import * as host from 'backend-wasm-host';

await host.start(fetch('client.wasm'), { transports: { ...host.browserTransports(), webrtc: undefined } });
await host.start(await WebAssembly.compile(new Uint8Array()));
// @ts-expect-error That is in the other entry.
host.nodeTransports();
// @ts-expect-error There is no such transport.
await host.start(fetch('client.wasm'), { policy: { transports: ['quic'] } });
