// TLS over TCP. `node:tls` shows a bare FIN just as it shows close_notify, so here it gets the
// socket's bytes through a pipe that never ends. Its end can then only be close_notify.

import type { Socket as NetSocket } from 'node:net';
import { Duplex } from 'node:stream';
import { setImmediate } from 'node:timers';
import type { ConnectionOptions, TLSSocket } from 'node:tls';

import type { Socket, SocketEvents, Target } from '../../transport.js';
import { dial } from './dial.js';
import { startProbes } from './keep-alive.js';
import { agreedProtocol, certificateOf, secure } from './secure.js';
import { writeCopy } from './send.js';
import { errorBehindEnd } from './skipped-read.js';
import {
  isBun,
  LINGER,
  outliveFailedWrites,
  peerAddress,
  reset,
  resetReason,
  whenClosed,
  type SystemError,
} from './socket.js';

const NOTHING = new Uint8Array();

export function connectTls(target: Target, events: SocketEvents, trust: ConnectionOptions): Socket {
  return dial(target, events, 'endSend', (tcp) => new NodeTls(tcp, target, events, trust));
}

class NodeTls implements Socket {
  readonly #events: SocketEvents;
  readonly #tcp: NetSocket;
  readonly #closed: Promise<void>;
  readonly #pipe: Duplex;
  readonly #tls: TLSSocket;
  #phase: 'handshake' | 'open' | 'notified' = 'handshake';
  #writeError: SystemError | undefined;
  /** Whether TLS itself has failed, or refused to send. */
  #hasFailed = false;
  /** Settles when our close_notify has been handed to the system. */
  #closeNotify: Promise<void> | undefined;
  /** Sends the close_notify that Bun has made too early. */
  #heldBack: (() => void) | undefined;

  constructor(tcp: NetSocket, target: Target, events: SocketEvents, trust: ConnectionOptions) {
    this.#events = events;
    this.#tcp = tcp;
    this.#closed = whenClosed(tcp);
    startProbes(tcp, target);
    // Its end sends no FIN. The peer needs none, and many proxies would take it for the end of both directions.
    this.#pipe = new Duplex({
      read() {},
      write: (bytes: Uint8Array, _, done) => (bytes.length > 0 ? this.#transmit(bytes, done) : done()),
    });
    const reached = peerAddress(tcp);
    this.#tls = secure(this.#pipe, target, trust, (error) => {
      if (error) return this.#tlsFailed(error);
      this.#phase = 'open';
      events.open({
        peerAddress: reached,
        alpn: agreedProtocol(this.#tls),
        certificate: certificateOf(this.#tls),
        // Before 1.3, a server must answer close_notify by closing, and discard its reply (RFC 5246, 7.2.1).
        halfClose: this.#tls.getProtocol() !== 'TLSv1.2',
      });
    });
    this.#tls.allowHalfOpen = true;
    this.#tls.on('error', (error) => this.#tlsFailed(error));
    this.#tls.on('data', (bytes: Uint8Array) => {
      if (this.#phase === 'open') events.data(bytes);
    });
    this.#tls.on('end', () => {
      if (this.#phase !== 'open') return this.#tcpEnded();
      this.#phase = 'notified';
      events.end();
    });

    outliveFailedWrites(tcp, (error) => {
      if (this.#writeError) return;
      this.#writeError = error;
      if (this.#phase !== 'handshake') events.sendFailed(resetReason(error), error.message);
    });
    tcp.on('data', (bytes) => {
      if (this.#phase !== 'notified') this.#pipe.push(bytes);
    });
    tcp.on('end', () => {
      const error = errorBehindEnd(tcp);
      this.#onceDecrypted(() => this.#tcpEnded(error));
    });
    tcp.on('error', (error) => this.#onceDecrypted(() => this.#tcpEnded(error)));
  }

  send(bytes: Uint8Array): void {
    if (this.#pipe.writableEnded) {
      this.#hasFailed = true;
      return this.#events.sendFailed('io', 'this runtime cannot send once the peer has sent close_notify');
    }
    const { length } = bytes;
    writeCopy(bytes, (copy, done) => this.#tls.write(copy, done), (error) => {
      if (error) return;
      this.#onceWritten(() => {
        if (!this.#writeError) this.#events.drained(length);
      });
    });
  }

  endSend(): void {
    this.#closeNotify = new Promise((resolve) => {
      this.#pipe.once('finish', resolve);
      if (this.#pipe.writableEnded) return this.#heldBack?.();
      this.#tls.end(() => {
        // Deno does not end the pipe.
        if (!this.#pipe.writableEnded) this.#onceWritten(resolve);
      });
    });
  }

  close(): void {
    this.endSend();
  }

  /** TLS itself always flows, so that all which has come is told before a failure is. */
  pause(): void {
    this.#tcp.pause();
  }

  resume(): void {
    this.#tcp.resume();
  }

  async abort(): Promise<void> {
    reset(this.#tcp);
    await this.#closed;
    this.#tls.destroy();
  }

  async release(): Promise<void> {
    if (this.#writeError || this.#hasFailed) return this.abort();
    // On TLS 1.2 the server's close_notify may have come before `close`, and is owed an answer.
    if (this.#phase === 'notified' && !this.#closeNotify) this.endSend();
    // With no close_notify the peer still gets all that has left, and knows that it may not be all.
    const deadline = setTimeout(() => reset(this.#tcp), LINGER);
    await Promise.race([this.#closeNotify, this.#closed]);
    clearTimeout(deadline);
    this.#tcp.destroy();
    await this.abort();
  }

  /**
   * Bun answers close_notify with its own at once, and ends the pipe. That is held back until the
   * caller ends too, or the peer would take a cut-off message for a whole one.
   */
  #transmit(bytes: Uint8Array, done: () => void): void {
    const write = (): void => void this.#tcp.write(bytes, () => done());
    if (!isBun) return write();
    queueMicrotask(() => {
      const isLast = this.#pipe.writableEnded && this.#pipe.writableLength === bytes.length;
      if (isLast && !this.#closeNotify) this.#heldBack = write;
      else write();
    });
  }

  #onceWritten(then: () => void): void {
    if (this.#pipe.writableEnded) then();
    else this.#pipe.write(NOTHING, () => then());
  }

  #onceDecrypted(then: () => void): void {
    setImmediate(() => setImmediate(then));
  }

  #tcpEnded(error: SystemError | undefined = this.#writeError): void {
    if (this.#phase === 'handshake') {
      const cause = error?.message ?? 'the server closed the connection';
      this.#events.fail('tls', `${cause} during the handshake: if the port is a plain one, dial it with tcp://`);
    } else if (error) {
      this.#events.fail(resetReason(error), error.message);
    } else if (this.#phase === 'open') {
      this.#events.fail('lost', 'the peer left with no TLS close_notify, so its bytes may be cut off');
    }
  }

  /** The pipe hides the socket's errors from TLS, so these are all its own. */
  #tlsFailed(error: Error): void {
    this.#hasFailed = true;
    if (this.#phase !== 'handshake') return this.#events.fail('protocol', error.message);
    this.#events.fail('tls', error.message, undefined, undefined, certificateOf(this.#tls));
  }
}
