// The buffer that a socket of `node:net` reads into.

import { Buffer } from 'node:buffer';

import { isNode } from './socket.js';

const sharedBySize = new Map<number, Buffer>();

/** Node fills it and calls back in one step, so there all sockets share it, and an idle one holds nothing. */
export function readBuffer(size: number): Buffer {
  const buffer = sharedBySize.get(size) ?? Buffer.allocUnsafeSlow(size);
  if (isNode) sharedBySize.set(size, buffer);
  return buffer;
}
