import type { HostKind, Target, TransportName } from '../transport.js';
import { HOST_KINDS, TRANSPORTS } from './abi.js';
import type { Guest } from './guest.js';
import { readRequest } from './request.js';

/** By their codes. With 0 the dial leaves the choice to the host. */
const WEBRTC_VERSIONS = [undefined, 1, 2] as const;

/** Where libp2p's specification has a listener accept WebTransport sessions. */
const WEBTRANSPORT_PATH = '/.well-known/libp2p-webtransport?type=noise';

const decoder = new TextDecoder();

/** Reads the record that `connect` points to, one field after another. */
export function readTarget(guest: Guest, pointer: number): Target {
  const record = new DataView(guest.exports.memory.buffer, pointer);
  let wordsRead = 0;
  const word = (): number => record.getUint32(4 * wordsRead++, true);
  const bytes = (): Uint8Array => {
    const start = word();
    return guest.view(start, word()).slice();
  };

  const transport = TRANSPORTS[word()]!;
  const hostKind = HOST_KINDS[word()]!;
  const port = word();
  const host = hostOf(hostKind, bytes());
  const path = decoder.decode(bytes());
  const serverName = decoder.decode(bytes());
  const certhash = bytes();
  const sendBuffer = word();
  const websocketMessage = word();
  const inboundQueue = word();
  const webRtcVersion = WEBRTC_VERSIONS[word()];
  const request = readRequest(bytes());
  const refusePrivate = word() !== 0;

  const urlHost = serverName || (hostKind === 'ip6' ? `[${host}]` : host);
  return {
    transport,
    hostKind,
    host,
    port,
    path,
    serverName,
    url: urlOf(transport, `${urlHost}:${port}`, path),
    certhash,
    webRtcVersion,
    sendBuffer,
    websocketMessage,
    inboundQueue,
    refusePrivate,
    ...request,
  };
}

function hostOf(kind: HostKind, bytes: Uint8Array): string {
  if (kind === 'ip4') return bytes.join('.');
  if (kind !== 'ip6') return decoder.decode(bytes);
  const address = new DataView(bytes.buffer);
  const groups = Array.from({ length: 8 }, (_, index) => address.getUint16(2 * index).toString(16));
  // The URL parser knows the usual short form, which it gives in brackets.
  return new URL(`ws://[${groups.join(':')}]`).hostname.slice(1, -1);
}

function urlOf(transport: TransportName, authority: string, path: string): string {
  if (transport === 'ws' || transport === 'wss') return `${transport}://${authority}${path}`;
  if (transport === 'webtransport') return `https://${authority}${WEBTRANSPORT_PATH}`;
  return '';
}
