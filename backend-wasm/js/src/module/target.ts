import type { Target } from '../transport.js';
import { HOST_KINDS, TRANSPORTS } from './abi.js';
import type { Guest } from './guest.js';

/** Reads the record that `connect` points to: a target, and the limit of its inbound queue. */
export function readTarget(guest: Guest, pointer: number): [Target, number] {
  const memory = new DataView(guest.exports.memory.buffer, pointer);
  const words = memory.getUint32(0, true);
  // An older module's record is shorter.
  const word = (index: number): number => (index < words ? memory.getUint32(4 * index, true) : 0);
  const bytes = (index: number): Uint8Array => guest.view(word(index), word(index + 1)).slice();
  const text = (index: number): string => guest.text(word(index), word(index + 1));

  const transport = TRANSPORTS[word(1)]!;
  const hostKind = HOST_KINDS[word(2)]!;
  const port = word(3);
  const path = text(6);
  const serverName = text(8);
  let host = hostKind === 'ip4' ? bytes(4).join('.') : text(4);
  let authority = host;
  if (hostKind === 'ip6') {
    const address = new DataView(bytes(4).buffer);
    const groups = Array.from({ length: 8 }, (_, i) => address.getUint16(2 * i).toString(16));
    // The URL parser knows the usual short form.
    authority = new URL(`ws://[${groups.join(':')}]`).host;
    host = authority.slice(1, -1);
  }
  let url = transport.startsWith('ws') ? `${transport}://${serverName || authority}:${port}${path}` : '';
  if (transport === 'webtransport') url = `https://${authority}:${port}/.well-known/libp2p-webtransport?type=noise`;
  const target: Target = {
    transport,
    hostKind,
    host,
    port,
    path,
    serverName,
    url,
    certhash: bytes(10),
    webRtcVersion: ([undefined, 1, 2] as const)[word(15)],
    sendBuffer: word(12),
    websocketMessage: word(13),
    inboundQueue: word(14),
  };
  return [target, word(14)];
}
