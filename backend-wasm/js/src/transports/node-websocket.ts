// WebSocket on the `ws` package, over a socket of ours so that it can be paused and reset.

import type { Buffer } from 'node:buffer';
import { isIP, type Socket as NetSocket } from 'node:net';
import { Duplex } from 'node:stream';
import { connect as connectTls, type ConnectionOptions } from 'node:tls';

import { WebSocket } from 'ws-package';

import type { Failure, Socket, SocketEvents, Target } from '../transport.js';
import { NO_CLOSE, NORMAL, reportClose } from './close-code.js';
import { writeCopy } from './node-send.js';
import {
  connectFailure,
  describe,
  dial,
  isDeno,
  outliveFailedWrites,
  reset,
  resetReason,
  whenClosed,
  type SystemError,
} from './node-socket.js';

/** How many milliseconds a released socket has to finish its closing handshake. */
const LINGER = 2000;

/** The longest delay, and the largest size, that `ws` can count. */
const MAX_INT = 2 ** 31 - 1;

export function connectWebSocket(
  target: Target,
  events: SocketEvents,
  trust: ConnectionOptions,
): Socket {
  return new NodeWebSocket(target, events, trust);
}

/** Tells of the peer's Close frame as it arrives. `ws` waits for the end of TCP before it does. */
class PromptWebSocket extends WebSocket {
  /** Only `ws` calls this: to answer a Close with the same code, or just before an `error`. */
  override close(code?: number, reason?: string | Buffer): void {
    super.close(code, reason);
    queueMicrotask(() => this.emit('peer-close', code ?? NORMAL));
  }

  beginClose(): void {
    super.close(NORMAL);
  }
}

class NodeWebSocket implements Socket {
  readonly copies = true;
  readonly #events: SocketEvents;
  readonly #tcp: NetSocket;
  readonly #closed: Promise<void>;
  /** Deno's TLS socket reads on while paused, without limit, unless the one below is paused too. */
  readonly #pausesTcp: boolean;
  /** The TLS socket once there is one, and otherwise the TCP socket. */
  #top: NetSocket;
  #webSocket: PromptWebSocket | undefined;
  #phase: 'tcp' | 'tls' | 'handshake' | 'open' | 'ended' = 'tcp';
  /** The socket's first error while open. It is reported after the messages that came before it. */
  #error: SystemError | undefined;

  constructor(target: Target, events: SocketEvents, trust: ConnectionOptions) {
    this.#events = events;
    this.#pausesTcp = isDeno && target.transport === 'wss';
    this.#top = this.#tcp = dial(target);
    this.#closed = whenClosed(this.#tcp);
    this.#tcp.on('error', (error) => this.#socketFailed(error));
    this.#tcp.on('connect', () =>
      this.#step(() => {
        if (target.transport === 'wss') this.#secure(target, trust);
        else this.#upgrade(target);
      }),
    );
  }

  send(bytes: Uint8Array): void {
    const { length } = bytes;
    writeCopy(bytes, (copy, done) => this.#webSocket?.send(copy, done), (error) => {
      if (!error && !this.#error) this.#events.drained(length);
    });
  }

  close(): void {
    this.#webSocket?.beginClose();
  }

  pause(): void {
    this.#webSocket?.pause();
    if (this.#pausesTcp) this.#tcp.pause();
  }

  resume(): void {
    this.#webSocket?.resume();
    if (this.#pausesTcp) this.#tcp.resume();
  }

  abort(): Promise<void> {
    reset(this.#tcp, this.#top);
    return this.#closed.then(() => void this.#top.destroy());
  }

  async release(): Promise<void> {
    if (this.#phase === 'open' || this.#phase === 'ended') {
      this.resume();
      this.close();
      // Closing sooner, over unread input, would reset the peer before it has read our last bytes.
      const deadline = setTimeout(() => this.#destroy(), LINGER);
      await this.#closed;
      clearTimeout(deadline);
    }
    this.#destroy();
    await this.#closed;
  }

  /** Runs the next part of connecting, which no caller is there to catch. */
  #step(next: () => void): void {
    try {
      next();
    } catch (error) {
      this.#socketFailed(error as Error);
    }
  }

  #secure(target: Target, trust: ConnectionOptions): void {
    this.#phase = 'tls';
    const name = target.serverName || target.host;
    // An address is checked against the certificate too, but may not be sent as the server's name.
    const servername = isIP(name) ? '' : name.replace(/\.$/, '');
    const socket = this.#pausesTcp ? relay(this.#tcp) : this.#tcp;
    this.#top = connectTls({ ...trust, socket, host: name, servername });
    this.#top.on('error', (error) => this.#socketFailed(error));
    this.#top.on('secureConnect', () => this.#step(() => this.#upgrade(target)));
  }

  #upgrade(target: Target): void {
    this.#phase = 'handshake';
    const options = {
      createConnection: () => this.#top,
      perMessageDeflate: false,
      autoPong: false,
      maxPayload: Math.min(target.websocketMessage, MAX_INT),
      // The caller bounds a graceful close.
      closeTimeout: MAX_INT,
    };
    const webSocket = (this.#webSocket = new PromptWebSocket(target.url, options));
    answerPings(webSocket);
    webSocket.on('open', () => this.#opened());
    webSocket.on('message', (bytes) => this.#events.data(bytes as Buffer));
    webSocket.on('peer-close', (code: number) => this.#ended(code));
    webSocket.on('close', (code) => this.#ended(code));
    webSocket.on('error', (error) => {
      this.#fail(this.#phase === 'handshake' ? 'handshake' : frameFailure(error), error);
    });
  }

  #opened(): void {
    this.#phase = 'open';
    outliveFailedWrites(this.#top, (error) => {
      this.#error ??= error;
      if (this.#phase === 'open') this.#events.sendFailed(resetReason(error), describe(error));
    });
    // After an end without a Close frame, `ws` would wait for writes that may never finish.
    this.#top.on('end', () => {
      if (this.#phase === 'open') this.#top.destroy();
    });
    this.#events.open();
  }

  #ended(code: number): void {
    if (this.#phase !== 'open') return;
    this.#phase = 'ended';
    if (code === NO_CLOSE && this.#error) this.#fail(resetReason(this.#error), this.#error);
    else reportClose(this.#events, code);
  }

  #socketFailed(error: SystemError): void {
    const phase = this.#phase;
    if (phase === 'open' || phase === 'ended') this.#error ??= error;
    else this.#fail(phase === 'tcp' ? connectFailure(error) : phase, error);
  }

  #fail(reason: Failure, error: SystemError): void {
    this.#destroy();
    this.#events.fail(reason, describe(error));
  }

  #destroy(): void {
    this.#top.destroy();
    this.#tcp.destroy();
  }
}

/** Keeps TLS from taking the socket over, so that pausing the socket still works. */
function relay(socket: NetSocket): Duplex {
  const duplex = new Duplex({
    read() {},
    write: (bytes, _, done) => void socket.write(bytes, done),
    final: (done) => void socket.end(done),
  });
  socket.on('data', (bytes) => duplex.push(bytes));
  socket.on('end', () => duplex.push(null));
  socket.on('close', () => duplex.destroy());
  duplex.on('close', () => socket.destroy());
  return duplex;
}

/** Tells a message that is too large, or in too many parts, from one that is malformed. */
function frameFailure({ code = '' }: SystemError): Failure {
  return /^WS_ERR_(UNSUPPORTED_.*_LENGTH|TOO_MANY_)/.test(code) ? 'overflow' : 'protocol';
}

/** Keeps one pong in flight and one waiting, so a peer that pings and never reads costs nothing. */
function answerPings(webSocket: WebSocket): void {
  let sending = false;
  let latest: Buffer | undefined;
  const next = (): void => {
    const payload = latest;
    latest = undefined;
    sending = payload !== undefined;
    if (sending) webSocket.pong(payload, true, next);
  };
  webSocket.on('ping', (payload) => {
    latest = payload;
    if (!sending) next();
  });
}
