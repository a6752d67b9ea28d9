// The transports of Node, Deno and Bun, all on `node:net`.

import process from 'node:process';
import { createSecureContext } from 'node:tls';

import { checkMembers } from '../options.js';
import type { StreamTransport, Transports } from '../transport.js';
import { canProbe } from './node/keep-alive.js';
import { connectTcp } from './node/tcp.js';
import { connectTls } from './node/tls.js';
import { connectWebSocket } from './node/websocket.js';
import { honouring } from './wrap.js';

export interface NodeTransportOptions {
  /** The certificate authorities that tls and wss trust, as PEM, in place of the runtime's own. */
  readonly ca?: string | readonly string[] | undefined;
}

/** Earlier versions lose the bytes that follow our FIN, and show a reset as a clean end. */
const OLDEST_BUN = '1.4.0';

/** Asked to leave the verdict on a certificate to us, some earlier versions check nothing and call it authorized. */
const OLDEST_DENO_WITH_TLS = '2.9.0';

function isBefore(version: string | undefined, oldest: string): boolean {
  return version !== undefined && version.localeCompare(oldest, 'en', { numeric: true }) < 0;
}

/** The runtime skips in silence what it cannot read, such as a path, or two files joined with no line end. */
function certificatesIn(pem: string): string[] {
  const certificates = String(pem).match(/-----BEGIN [A-Z0-9 ]*CERTIFICATE-----[^-]*-----END [A-Z0-9 ]*-----/g);
  if (!certificates) throw new TypeError('the option ca has no certificate: pass the text of a PEM file');
  return certificates;
}

/** TCP, TLS, ws and wss for Node, Deno and Bun. */
export function nodeTransports(options: NodeTransportOptions = {}): Transports {
  checkMembers('options', options, ['ca']);
  const { ca } = options;
  const { bun, deno } = process.versions;
  if (isBefore(bun, OLDEST_BUN)) return {};

  const trust = ca === undefined ? {} : { secureContext: createSecureContext({ ca: [ca].flat().flatMap(certificatesIn) }) };
  const webSocket: StreamTransport = honouring(['headers', 'subprotocols', 'alpn', 'pin', 'keepAlive', 'messages'], {
    connect: (target, events) => connectWebSocket(target, events, trust),
  });
  const probes = canProbe ? (['keepAlive'] as const) : [];
  const tcp = honouring(probes, { connect: connectTcp });
  if (isBefore(deno, OLDEST_DENO_WITH_TLS)) return { tcp, ws: webSocket };
  const tls: StreamTransport = honouring(['alpn', 'pin', ...probes], {
    connect: (target, events) => connectTls(target, events, trust),
  });
  return { tcp, tls, ws: webSocket, wss: webSocket };
}
