import type { Request } from '../transport.js';
import { NEEDS } from './abi.js';

/** An entry starts with two words: the code of its need, and the length of its value. */
const ENTRY_HEADER_SIZE = 8;

type Writable<T> = { -readonly [Name in keyof T]: T[Name] };

/** Reads the entries of a target's request. The module has checked each. */
export function readRequest(bytes: Uint8Array): Request {
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  const request: Writable<Request> = {};
  let next = 0;
  while (next < bytes.length) {
    const need = NEEDS[view.getUint32(next, true)]!;
    const length = view.getUint32(next + 4, true);
    const start = next + ENTRY_HEADER_SIZE;
    next = start + length;
    addEntry(request, need, bytes.slice(start, next));
  }
  return request;
}

function addEntry(request: Writable<Request>, need: keyof Request, value: Uint8Array): void {
  switch (need) {
    case 'headers': {
      const line = new TextDecoder().decode(value);
      const colon = line.indexOf(':');
      request.headers = [...(request.headers ?? []), [line.slice(0, colon), line.slice(colon + 1)]];
      break;
    }
    case 'subprotocols':
      request.subprotocols = [...(request.subprotocols ?? []), new TextDecoder().decode(value)];
      break;
    case 'alpn':
      request.alpn = [...(request.alpn ?? []), value];
      break;
    case 'pin':
      request.pin = value;
      break;
    case 'keepAlive': {
      const times = new DataView(value.buffer);
      request.keepAlive = { silence: times.getFloat64(0, true), answer: times.getFloat64(8, true) };
      break;
    }
    case 'messages':
      request.messages = true;
      break;
  }
}
