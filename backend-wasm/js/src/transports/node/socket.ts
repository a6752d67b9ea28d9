// What TCP, TLS and WebSocket all need of a `node:net` socket.

import { Buffer } from 'node:buffer';
import { isIPv4, isIPv6, type Socket } from 'node:net';
import process from 'node:process';

import type { Details, ResetReason } from '../../transport.js';

export type SystemError = NodeJS.ErrnoException;

export const isDeno = 'deno' in process.versions;
export const isBun = 'bun' in process.versions;
export const isNode = !isDeno && !isBun;

type Done = (error?: Error | null) => void;

/** How many milliseconds a released socket has to finish its closing. */
export const LINGER = 2000;

/** The table under rule 12 of docs/contract.md. */
const RESETS: Readonly<Record<string, ResetReason>> = {
  ECONNRESET: 'peer',
  EPIPE: 'peer',
  ENOTCONN: 'peer',
  ECONNABORTED: 'lost',
  EHOSTUNREACH: 'lost',
  ENETDOWN: 'lost',
  ENETUNREACH: 'lost',
  ETIMEDOUT: 'lost',
};

export function resetReason({ code = '' }: SystemError): ResetReason {
  return RESETS[code] ?? (/^ERR_(SSL|TLS|OSSL)_/.test(code) ? 'protocol' : 'io');
}

/** The 4 or 16 bytes of an IP address in text. */
export function ipBytes(address: string): Uint8Array | undefined {
  if (isIPv4(address)) return Uint8Array.from(address.split('.'), Number);
  if (!isIPv6(address)) return undefined;
  // The URL parser leaves only groups of hex digits, with at most one gap. It takes no zone.
  const { hostname } = new URL(`ws://[${address.replace(/%.*/, '')}]`);
  const [head = [], tail = []] = hostname.split('::').map((half) => half.match(/\w+/g) ?? []);
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail];
  return Buffer.from(groups.map((group) => group.padStart(4, '0')).join(''), 'hex');
}

export function peerAddress({ remoteAddress = '', remotePort = 0 }: Socket): Details['peerAddress'] {
  const ip = ipBytes(remoteAddress);
  return ip && [ip, remotePort];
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

/** Closes the socket, with an RST. `writer` is the TLS socket above it, if any. */
export function reset(socket: Socket, writer: Socket = socket): void {
  if (socket.destroyed) return;
  if (writer.writableEnded && !writer.writableFinished && writer.writableLength === 0) {
    // While a FIN is on its way out, Node neither resets the socket nor ever closes it.
    writer.once('finish', () => reset(socket));
  } else {
    socket.resetAndDestroy();
  }
}

export function whenClosed(socket: Socket): Promise<void> {
  return new Promise((resolve) => socket.once('close', () => resolve()));
}
