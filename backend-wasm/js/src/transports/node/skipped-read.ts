// Before 1.52, libuv takes a short read of a socket that has hung up for its end. It skips the read
// that would report an RST, so half a reply and a reset look like a whole reply. Windows has other code.
// It was seen in Node 20.1, 20.20, 22.12 and 24.11, and not in 22.22, 24.16 or 26.10.

import { readSync } from 'node:fs';
import type { Socket } from 'node:net';
import process from 'node:process';

import { isNode, type SystemError } from './socket.js';

const FIRST_SOUND_LIBUV = '1.52.0';

const skipsRead =
  isNode &&
  process.platform !== 'win32' &&
  process.versions.uv.localeCompare(FIRST_SOUND_LIBUV, 'en', { numeric: true }) < 0;

/** Makes that read, during the socket's event `end`. Gives an error unless the end is real. */
export function errorBehindEnd(socket: Socket): SystemError | undefined {
  if (!skipsRead) return undefined;
  try {
    // Node has no public way to the descriptor. Without it this throws, and so never passes a false end.
    const { _handle: handle } = socket as unknown as { _handle: { fd: number } };
    if (readSync(handle.fd, new Uint8Array(1)) === 0) return undefined;
    return new Error('the runtime reported the end of a socket that had more to read');
  } catch (error) {
    // TLS can end while the socket below it is still open.
    return (error as SystemError).code === 'EAGAIN' ? undefined : (error as SystemError);
  }
}
