// `backend-wasm-host/relay`: one thread's transports, used from another over a `MessagePort`.

export type { Port, Relay } from './relay/link.js';
export { serveTransports } from './relay/server.js';
export { connectRelay, RelayError, type RelayOptions, type RemoteRelay } from './relay/remote.js';
