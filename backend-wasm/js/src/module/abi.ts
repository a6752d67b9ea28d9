// The numbers of the wasm interface, which docs/wasm-abi.md describes. A name's code is its
// position in its list.

/** A module must have exactly this version. Any change to the interface raises it. */
export const VERSION = 3;

/** The remedy for a module and a host that do not match. */
export const REBUILD = 'build the module and backend-wasm-host from one release';

export const TRANSPORTS = ['tcp', 'ws', 'wss', 'webrtc', 'tls', 'webtransport', 'fetch'] as const;

export const HOST_KINDS = ['ip4', 'ip6', 'dns', 'dns4', 'dns6'] as const;

export const EVENTS = [
  'timer',
  'open',
  'data',
  'drained',
  'stopped',
  'sendFailed',
  'end',
  'failed',
  'channel',
  'detail',
] as const;

/** The bits in the value of the event `open`. */
export const OPEN_HALF_CLOSE = 1;
export const OPEN_WEBRTC_V2 = 2;

export const NEEDS = ['headers', 'subprotocols', 'alpn', 'pin', 'keepAlive', 'messages'] as const;

export const DETAILS = ['peerAddress', 'subprotocol', 'alpn', 'refusal', 'certificate'] as const;

export const FAILURES = [
  'unreachable',
  'unsupported',
  'forbidden',
  'lookup',
  'refused',
  'tls',
  'handshake',
  'timeout',
  'peer',
  'io',
  'protocol',
  'overflow',
  'lost',
] as const;

export const SETTINGS = [
  'logLevel',
  'transports',
  'refusePrivate',
  'sendBuffer',
  'readBuffer',
  'websocketMessage',
  'inboundQueue',
  'inboundSubstreams',
  'connectTimeout',
] as const;

export const LOG_LEVELS = ['off', 'error', 'warn', 'info', 'debug', 'trace'] as const;

export const VALUE_KINDS = ['bytes', 'text', 'error', 'boolean', 'typeError', 'connectError', 'streamError'] as const;

export const ARGUMENT_KINDS = ['number', 'bytes', 'boolean', 'other', 'text'] as const;

export type EventName = (typeof EVENTS)[number];
export type Setting = (typeof SETTINGS)[number];

/** The exports of every module, beside the embedder's own. */
export interface Exports {
  memory: { readonly buffer: ArrayBuffer };
  platform_version(): number;
  platform_start(): void;
  platform_stop(): number;
  platform_run(budget: number): number;
  platform_event(
    handle: number,
    event: number,
    value: number,
    code: number,
    buffer: number,
  ): number;
}
