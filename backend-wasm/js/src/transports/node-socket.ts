// What TCP and WebSocket both need of a `node:net` socket.

import { connect, type OnReadOpts, type Socket } from 'node:net';
import process from 'node:process';

import type { ConnectFailure, ResetReason, Target } from '../transport.js';

export type SystemError = NodeJS.ErrnoException;

export const isDeno = 'deno' in process.versions;
export const isNode = !isDeno && !('bun' in process.versions);

type Done = (error?: Error | null) => void;

export function dial({ host, hostKind, port }: Target, onread?: OnReadOpts): Socket {
  const family = hostKind === 'dns4' ? 4 : hostKind === 'dns6' ? 6 : 0;
  return connect({
    host,
    port,
    family,
    autoSelectFamily: hostKind === 'dns',
    allowHalfOpen: true,
    noDelay: true,
    ...(onread && { onread }),
  });
}

export function connectFailure(error: SystemError): ConnectFailure {
  if (error.syscall === 'getaddrinfo' || error.code === 'ENOTFOUND') return 'lookup';
  // Of a name's several addresses, one that refuses says more than one without a route.
  if (attempts(error).some(({ code }) => code === 'ECONNREFUSED')) return 'refused';
  return error.code === 'ETIMEDOUT' ? 'timeout' : 'unreachable';
}

export function resetReason({ code }: SystemError): ResetReason {
  if (code === 'ECONNRESET' || code === 'EPIPE') return 'peer';
  return code === 'ETIMEDOUT' ? 'timeout' : 'io';
}

export function describe(error: SystemError): string {
  return attempts(error)
    .map(({ message }) => message)
    .join('; ');
}

function attempts(error: SystemError): SystemError[] {
  return error instanceof AggregateError ? error.errors : [error];
}

/**
 * Hands write errors to `failed`. Left to itself, the socket would close on one, and take with it
 * a reply that the system has received and we have not yet read.
 */
export function outliveFailedWrites(socket: Socket, failed: (error: SystemError) => void): void {
  const divert =
    (done: Done): Done =>
    (error) => {
      // A write that was cancelled as the socket closed says nothing of the cause.
      if (!error || socket.destroyed) return done(error);
      failed(error);
      done();
    };
  /* oxlint-disable no-underscore-dangle -- These are the documented hooks of a writable stream. */
  const { _write: write, _writev: writev } = socket;
  socket._write = (chunk, encoding, done) => write.call(socket, chunk, encoding, divert(done));
  if (writev) socket._writev = (chunks, done) => writev.call(socket, chunks, divert(done));
  /* oxlint-enable no-underscore-dangle */
}

/** Closes the socket, with an RST if it is connected. `writer` is the TLS socket above it, if any. */
export function reset(socket: Socket, writer: Socket = socket): void {
  if (socket.destroyed) return;
  if (socket.connecting) {
    socket.destroy();
  } else if (writer.writableEnded && !writer.writableFinished && writer.writableLength === 0) {
    // While a FIN is on its way out, Node neither resets the socket nor ever closes it.
    writer.once('finish', () => reset(socket));
  } else {
    socket.resetAndDestroy();
  }
}

export function whenClosed(socket: Socket): Promise<void> {
  return new Promise((resolve) => socket.once('close', () => resolve()));
}
