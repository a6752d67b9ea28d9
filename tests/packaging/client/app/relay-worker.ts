// The worker's half. Both are only type-checked: tests/wasm/hosts/life runs the relay.

import { browserTransports, start } from 'backend-wasm-host';
import { connectRelay } from 'backend-wasm-host/relay';

addEventListener('message', async ({ ports: [port] }) => {
  const relay = await connectRelay(port);
  const transports = { ...browserTransports(), webrtc: relay.transports.webrtc };
  const client = await start(fetch(new URL('./client.wasm', import.meta.url)), { transports });
  client.call('run');
}, { once: true });
