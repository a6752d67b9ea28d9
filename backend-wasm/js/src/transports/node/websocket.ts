// WebSocket on the `ws` package, over a socket of ours so that it can be paused and reset.

import type { Buffer } from 'node:buffer';
import type { ClientRequest } from 'node:http';
import type { Socket as NetSocket } from 'node:net';
import { Duplex } from 'node:stream';
import type { ConnectionOptions } from 'node:tls';

import { WebSocket } from 'ws-package';

import type { Details, Failure, Socket, SocketEvents, Target } from '../../transport.js';
import { NO_CLOSE, NORMAL, reportClose } from '../close-code.js';
import { BINARY, CONTINUATION } from '../frame-header.js';
import { deliverFrame, FrameReader, NORMAL_CLOSE, tooLarge } from '../frames.js';
import { dial } from './dial.js';
import { compactFragments, mostFragments } from './fragments.js';
import { isWorthCopying, largeReads } from './large-reads.js';
import { maskFrames, roomFor, type Frame } from './mask.js';
import { answerPings, KeepAlive } from './ping.js';
import { refusalOf } from './refusal.js';
import { agreedProtocol, certificateOf, secure } from './secure.js';
import { writeFilled } from './send.js';
import { errorBehindEnd } from './skipped-read.js';
import {
  isDeno,
  isNode,
  LINGER,
  outliveFailedWrites,
  peerAddress,
  reset,
  resetReason,
  whenClosed,
  type SystemError,
} from './socket.js';

/** Some servers refuse a request that has none. */
const USER_AGENT = 'backend-wasm-host';

/** A write that took so many milliseconds had to wait for the peer to take bytes. */
const SLOW_WRITE = 50;

/** How many milliseconds a released socket has for its Close to leave, behind a frame that the peer is slow to take. */
const SLOW_CLOSE = 20_000;

/** The largest size that `ws` can count. */
const MAX_INT = 2 ** 31 - 1;

export function connectWebSocket(
  target: Target,
  events: SocketEvents,
  trust: ConnectionOptions,
): Socket {
  let socket: NetSocket;
  // TLS reads for itself.
  const onread = isNode && target.transport === 'ws' ? largeReads(() => socket) : undefined;
  const begin = (tcp: NetSocket): Socket => {
    socket = tcp;
    return new NodeWebSocket(tcp, target, events, trust);
  };
  return dial(target, events, 'close', begin, onread);
}

/** Tells of the peer's Close frame as it arrives. `ws` waits for the end of TCP before it does. */
class PromptWebSocket extends WebSocket {
  /** Only `ws` calls this: to answer a Close with the same code, or just before an `error`. */
  override close(code?: number, reason?: string | Buffer): void {
    this.beginClose(code, reason);
    queueMicrotask(() => this.emit('peer-close', code ?? NORMAL, reason));
  }

  beginClose(code?: number, reason?: string | Buffer): void {
    super.close(code, reason);
    // The caller bounds a graceful close. In Node 20.1 this timer can also outlive a TLS socket, and hold the process.
    clearTimeout(Reflect.get(this, '_closeTimer') as NodeJS.Timeout | undefined);
  }

  /** Whether the write of our Close has finished. `ws` has no public way to tell. */
  get hasSentClose(): boolean {
    return Reflect.get(this, '_closeFrameSent') === true;
  }
}

class NodeWebSocket implements Socket {
  readonly #events: SocketEvents;
  readonly #tcp: NetSocket;
  readonly #closed: Promise<void>;
  /** Deno's TLS socket reads on while paused, without limit, unless the one below is paused too. */
  readonly #pausesTcp: boolean;
  /** The TLS socket once there is one, and otherwise the TCP socket. */
  #top: NetSocket;
  #webSocket: PromptWebSocket | undefined;
  /** Present in message mode. */
  readonly #frames: FrameReader | undefined;
  #keepAlive: KeepAlive | undefined;
  #ourCode = NORMAL;
  #details: Details;
  #phase: 'tls' | 'handshake' | 'open' | 'ended' = 'tls';
  /** The socket's first error while open. It is reported after the messages that came before it. */
  #error: SystemError | undefined;

  constructor(tcp: NetSocket, target: Target, events: SocketEvents, trust: ConnectionOptions) {
    this.#events = events;
    this.#frames = target.messages && new FrameReader();
    this.#pausesTcp = isDeno && target.transport === 'wss';
    this.#top = this.#tcp = tcp;
    this.#details = { peerAddress: peerAddress(tcp) };
    this.#closed = whenClosed(tcp).then(() => this.#keepAlive?.stop());
    tcp.on('error', (error) => this.#socketFailed(error));
    this.#step(() => (target.transport === 'wss' ? this.#secure(target, trust) : this.#upgrade(target)));
  }

  /** `ws` writes its own frames whole and at once, so these can go to the socket between them. */
  send(bytes: Uint8Array): void {
    if (this.#webSocket?.readyState !== WebSocket.OPEN) return;
    const frames = this.#framesOf(bytes);
    const { length } = bytes;
    // These were a header or a Close. Deno's TLS fails an empty write.
    if (frames.length === 0) return this.#events.drained(length);
    const began = this.#keepAlive ? performance.now() : 0;
    const fill = (array: Uint8Array): number => maskFrames(frames, array);
    writeFilled(roomFor(frames), fill, (masked, done) => this.#top.write(masked, done), (error) => {
      if (error || this.#error) return;
      // A ping may be stuck behind a long upload.
      if (this.#keepAlive && performance.now() - began > SLOW_WRITE) this.#keepAlive.noteActivity();
      this.#events.drained(length);
    });
  }

  /** In message mode each chunk of a message leaves at once, as a fragment, so none is gathered. */
  #framesOf(bytes: Uint8Array): Frame[] {
    if (!this.#frames) return [{ fin: true, opcode: BINARY, payload: bytes }];
    const frames: Frame[] = [];
    this.#frames.read(bytes, (payload, offset, { opcode, length }) => {
      const fin = offset + payload.length === length;
      frames.push({ fin, opcode: offset === 0 ? opcode : CONTINUATION, payload });
    });
    return frames;
  }

  close(): void {
    const { code, reason } = this.#frames?.close ?? NORMAL_CLOSE;
    this.#ourCode = code;
    this.#webSocket?.beginClose(code, reason);
  }

  pause(): void {
    this.#webSocket?.pause();
    if (this.#pausesTcp) this.#tcp.pause();
  }

  resume(): void {
    this.#keepAlive?.noteActivity();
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
      const giveUpAt = performance.now() + SLOW_CLOSE;
      const deadline = setInterval(() => {
        if (this.#top.writableLength === 0 || performance.now() >= giveUpAt) this.#destroy();
      }, LINGER);
      await this.#closed;
      clearInterval(deadline);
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
    const tls = secure(this.#pausesTcp ? pipeFor(this.#tcp) : this.#tcp, target, trust, (error) => {
      if (error) return this.#socketFailed(error);
      this.#details = { ...this.#details, alpn: agreedProtocol(tls), certificate: certificateOf(tls) };
      this.#step(() => this.#upgrade(target));
    });
    this.#top = tls.on('error', (error) => this.#socketFailed(error));
  }

  #upgrade(target: Target): void {
    this.#phase = 'handshake';
    const options = {
      createConnection: () => this.#top,
      headers: headersOf(target),
      // `ws` would fail on an interim reply, which RFC 9110 has a client skip.
      finishRequest: (request: ClientRequest) => void request.removeAllListeners('information').end(),
      // For folded header lines, which RFC 9112 has a client accept. No other reply follows to be confused.
      insecureHTTPParser: true,
      perMessageDeflate: false,
      autoPong: false,
      maxPayload: Math.min(target.websocketMessage, MAX_INT),
      maxFragments: mostFragments(target.websocketMessage),
    };
    const webSocket = new PromptWebSocket(target.url, [...(target.subprotocols ?? [])], options);
    this.#webSocket = webSocket;
    answerPings(webSocket);
    webSocket.on('open', () => this.#opened(webSocket, target));
    webSocket.on('unexpected-response', (_, response) => {
      this.#events.fail('handshake', 'the server refused the upgrade', undefined, refusalOf(response));
      this.#destroy();
    });
    const input = { data: (bytes: Uint8Array) => this.#events.data(bytes, isWorthCopying(bytes)) };
    webSocket.on('message', (bytes, isBinary) => {
      if (this.#frames) deliverFrame(input, bytes as Buffer, !isBinary);
      else input.data(bytes as Buffer);
    });
    webSocket.on('peer-close', (code: number, reason?: Buffer) => this.#ended(code, reason?.toString()));
    webSocket.on('close', (code) => this.#ended(code));
    webSocket.on('error', (error) => {
      if (this.#phase === 'handshake') this.#fail('handshake', error);
      else if (isTooLarge(error)) this.#fail('overflow', new Error(tooLarge(target.websocketMessage)));
      else this.#fail(hasTooManyParts(error) ? 'overflow' : 'protocol', error);
    });
  }

  #opened(webSocket: WebSocket, { keepAlive }: Target): void {
    this.#phase = 'open';
    compactFragments(webSocket, this.#top);
    outliveFailedWrites(this.#top, (error) => {
      this.#error ??= error;
      if (this.#phase === 'open') this.#events.sendFailed(resetReason(error), error.message);
    });
    // After an end without a Close frame, `ws` would wait for writes that may never finish.
    this.#top.on('end', () => {
      if (this.#phase !== 'open') return;
      this.#error ??= errorBehindEnd(this.#tcp);
      this.#top.destroy();
    });
    if (keepAlive) {
      this.#keepAlive = new KeepAlive(webSocket, keepAlive, (message) => this.#fail('lost', new Error(message)));
      this.#top.on('data', () => this.#keepAlive?.noteActivity());
    }
    this.#events.open({ ...this.#details, subprotocol: webSocket.protocol });
  }

  #ended(code: number, reason?: string): void {
    if (this.#phase !== 'open') return;
    this.#phase = 'ended';
    if (code === NO_CLOSE && this.#error) return this.#fail(resetReason(this.#error), this.#error);
    // Many servers hang up at our Close, and do not answer it.
    const isHangUp = code === NO_CLOSE && this.#webSocket?.hasSentClose;
    reportClose(this.#events, isHangUp ? NORMAL : code, reason, this.#ourCode);
  }

  #socketFailed(error: SystemError): void {
    const phase = this.#phase;
    if (phase === 'open' || phase === 'ended') this.#error ??= error;
    else this.#fail(phase, error);
  }

  #fail(reason: Failure, error: SystemError): void {
    this.#destroy();
    const certificate = reason === 'tls' ? certificateOf(this.#top) : undefined;
    this.#events.fail(reason, error.message, undefined, undefined, certificate);
  }

  #destroy(): void {
    this.#top.destroy();
    this.#tcp.destroy();
  }
}

/** Keeps TLS from taking the socket over, so that pausing the socket still works. */
function pipeFor(socket: NetSocket): Duplex {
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

function isTooLarge({ code = '' }: SystemError): boolean {
  return /^WS_ERR_UNSUPPORTED_.*_LENGTH/.test(code);
}

function hasTooManyParts({ code = '' }: SystemError): boolean {
  return code.startsWith('WS_ERR_TOO_MANY_');
}

function headersOf({ headers = [] }: Target): Record<string, string> {
  const hasAgent = headers.some(([name]) => name.toLowerCase() === 'user-agent');
  return Object.fromEntries(hasAgent ? headers : [['User-Agent', USER_AGENT], ...headers]);
}
