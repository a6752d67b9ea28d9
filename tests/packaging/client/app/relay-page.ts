// The page's half of a client in a worker.

import { browserTransports } from 'backend-wasm-host';
import { serveTransports } from 'backend-wasm-host/relay';

const worker = new Worker(new URL('./relay-worker.ts', import.meta.url), { type: 'module' });
const { port1, port2 } = new MessageChannel();
serveTransports(port1, browserTransports());
worker.postMessage('start', [port2]);
