// Node reads 64 KiB at a time, so `ws` must join each message of that size in a new array. Those
// arrays, and collecting them, are much of a download's cost. Larger reads hold most messages whole.

import { Buffer } from 'node:buffer';
import type { OnReadOpts, Socket } from 'node:net';

import { readBuffer } from './read-buffer.js';

const READ_SIZE = 2 ** 19;

/** For Node alone. What is read comes out of the socket's stream as usual. */
export function largeReads(socket: () => Socket): OnReadOpts {
  return {
    buffer: readBuffer(READ_SIZE),
    callback(length, buffer) {
      const own = Buffer.allocUnsafeSlow(length);
      own.set(buffer.subarray(0, length));
      return socket().push(own);
    },
  };
}

/** A message is a view of its read, and keeps all of it. A small one is better copied, if it has to wait. */
export function isWorthCopying(message: Uint8Array): boolean {
  return message.length < READ_SIZE / 16;
}
