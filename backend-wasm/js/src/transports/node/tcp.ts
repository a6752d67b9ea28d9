// TCP on `node:net`.

import type { Socket as NetSocket } from 'node:net';
import process from 'node:process';
import { setImmediate } from 'node:timers';

import type { Socket, SocketEvents, Target } from '../../transport.js';
import { dial } from './dial.js';
import { startProbes } from './keep-alive.js';
import { readBuffer } from './read-buffer.js';
import { writeCopy } from './send.js';
import { errorBehindEnd } from './skipped-read.js';
import {
  isDeno,
  outliveFailedWrites,
  peerAddress,
  reset,
  resetReason,
  whenClosed,
  type SystemError,
} from './socket.js';

const READ_SIZE = 65536;

/** Linux gives EPIPE, and not ECONNRESET, only if a FIN came before the RST. Deno blurs the two. */
function provesCleanEnd({ code }: SystemError): boolean {
  return code === 'EPIPE' && process.platform === 'linux' && !isDeno;
}

export function connectTcp(target: Target, events: SocketEvents): Socket {
  return dial(target, events, 'endSend', (socket) => begin(socket, target, events), {
    buffer: readBuffer(READ_SIZE),
    callback(length, buffer) {
      events.data(buffer.subarray(0, length), true);
      return true;
    },
  });
}

function begin(socket: NetSocket, target: Target, events: SocketEvents): Socket {
  let writeError: SystemError | undefined;
  const closed = whenClosed(socket);
  const fail = (error: SystemError): void => events.fail(resetReason(error), error.message);

  startProbes(socket, target);
  outliveFailedWrites(socket, (error) => {
    if (writeError) return;
    writeError = error;
    events.sendFailed(resetReason(error), error.message);
  });
  const details = { peerAddress: peerAddress(socket) };
  // Not before the dial has what this returns.
  queueMicrotask(() => events.open(details));
  socket.on('error', fail);
  socket.on('end', () => {
    const readError = errorBehindEnd(socket);
    if (readError) return fail(readError);
    // The system reports an RST once, to a read or a write, and reads see an end after that.
    setImmediate(() => {
      if (writeError && !provesCleanEnd(writeError)) fail(writeError);
      else events.end();
    });
  });

  return {
    send(bytes) {
      const { length } = bytes;
      writeCopy(bytes, (copy, done) => socket.write(copy, done), (error) => {
        if (!error && !writeError) events.drained(length);
      });
    },
    endSend: () => void socket.end(),
    pause: () => void socket.pause(),
    resume: () => void socket.resume(),
    abort() {
      reset(socket);
      return closed;
    },
    release() {
      // Deno can fail a write on a live connection, where a FIN would pass the part for the whole.
      // It does so after the peer's FIN. `Deno.connect` is no way round, since it cannot send an RST.
      if (writeError) reset(socket);
      else socket.destroy();
      return closed;
    },
  };
}
