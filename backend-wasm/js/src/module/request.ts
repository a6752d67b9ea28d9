import { NEEDS } from './abi.js';
import type { Request } from '../transport.js';

/** Reads the entries that `connect_with` points to. The module has checked each. */
export function readRequest(bytes: Uint8Array): Request {
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  const request: { -readonly [Name in keyof Request]: Request[Name] } = {};
  for (let at = 0; at < bytes.length; ) {
    const need = NEEDS[view.getUint32(at, true)];
    const start = at + 8;
    at = start + view.getUint32(at + 4, true);
    const value = bytes.slice(start, at);
    const text = new TextDecoder().decode(value);
    const colon = text.indexOf(':');
    if (need === 'headers') {
      request.headers = [...(request.headers ?? []), [text.slice(0, colon), text.slice(colon + 1)]];
    } else if (need === 'subprotocols') request[need] = [...(request[need] ?? []), text];
    else if (need === 'alpn') request[need] = [...(request[need] ?? []), value];
    else if (need === 'pin') request.pin = value;
    else if (need === 'messages') request.messages = true;
    else if (need === 'keepAlive') {
      const [silence, answer] = [view.getFloat64(start, true), view.getFloat64(start + 8, true)];
      request.keepAlive = { silence, answer };
    }
  }
  return request;
}
