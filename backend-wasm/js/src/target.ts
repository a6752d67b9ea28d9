import { HOST_KINDS, TRANSPORTS } from './abi.js';
import type { Guest } from './guest.js';
import type { Target } from './transport.js';

/** Reads the record that `connect` points to: a target, and the limit of its inbound queue. */
export function readTarget(guest: Guest, pointer: number): [Target, number] {
  const record = new DataView(guest.view(pointer, 60).slice().buffer);
  const word = (index: number): number => record.getUint32(4 * index, true);
  const bytes = (index: number): Uint8Array => guest.view(word(index), word(index + 1)).slice();
  const text = (index: number): string => guest.text(word(index), word(index + 1));

  const transport = TRANSPORTS[word(0)]!;
  const hostKind = HOST_KINDS[word(1)]!;
  const port = word(2);
  const path = text(5);
  const serverName = text(7);
  let host = hostKind === 'ip4' ? bytes(3).join('.') : text(3);
  let authority = host;
  if (hostKind === 'ip6') {
    const address = new DataView(bytes(3).buffer);
    const groups = Array.from({ length: 8 }, (_, i) => address.getUint16(2 * i).toString(16));
    // The URL parser knows the usual short form.
    authority = new URL(`ws://[${groups.join(':')}]`).host;
    host = authority.slice(1, -1);
  }
  const url = transport.startsWith('ws')
    ? `${transport}://${serverName || authority}:${port}${path}`
    : '';
  const target: Target = {
    transport,
    hostKind,
    host,
    port,
    path,
    serverName,
    url,
    certhash: bytes(9),
    webRtcVersion: ([undefined, 1, 2] as const)[word(14)],
    sendBuffer: word(11),
    maxMessage: word(12),
  };
  return [target, word(13)];
}
