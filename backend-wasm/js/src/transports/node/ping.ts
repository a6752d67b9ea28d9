// Pings and pongs on the `ws` package.

import type { Buffer } from 'node:buffer';
import type { Socket } from 'node:net';
import { setImmediate } from 'node:timers';

import type { WebSocket } from 'ws-package';

import { MAX_DELAY } from '../../module/scheduler.js';
import { Prober, type Times } from './prober.js';

const MOST_PONGS = 16;

/** Keeps only so many pongs in flight, so a peer that pings and never reads costs nothing. */
export function answerPings(webSocket: WebSocket): void {
  let inFlight = 0;
  let latest: Buffer | undefined;
  const next = (): void => {
    if (latest === undefined || inFlight === MOST_PONGS) return;
    const payload = latest;
    latest = undefined;
    inFlight++;
    webSocket.pong(payload, true, () => {
      inFlight--;
      next();
    });
  };
  webSocket.on('ping', (payload) => {
    latest = payload;
    next();
  });
}

/** Pings a peer that has been silent, and calls `lost` if it stays so. */
export class KeepAlive {
  readonly #webSocket: WebSocket;
  /** What `ws` and our own frames are written to. */
  readonly #socket: Socket;
  readonly #times: Times;
  readonly #prober: Prober;
  readonly #lost: (message: string) => void;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(webSocket: WebSocket, times: Times, lost: (message: string) => void) {
    this.#webSocket = webSocket;
    this.#socket = Reflect.get(webSocket, '_socket') as Socket;
    this.#times = times;
    this.#prober = new Prober(times, performance.now());
    this.#lost = lost;
    webSocket.on('pong', () => this.#prober.answered());
    this.#wait(times.silence);
  }

  /** The peer has shown that it is there. */
  noteActivity(): void {
    const { isProbing } = this.#prober;
    this.#prober.heard(performance.now());
    if (isProbing && this.#timer) this.#wait(this.#times.silence);
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #wait(delay: number): void {
    clearTimeout(this.#timer);
    // After a long task timers run before reads, and the answer may be waiting in the socket.
    const check = (): unknown => setImmediate(() => setImmediate(() => this.#check()));
    this.#timer = setTimeout(check, Math.min(delay, MAX_DELAY));
  }

  #check(): void {
    // No ping may follow a Close, and a close has its own deadline.
    if (!this.#timer || this.#webSocket.readyState !== this.#webSocket.OPEN) return this.stop();
    const now = performance.now();
    if (this.#webSocket.isPaused) this.#prober.heard(now);
    // The first of these counts what is still queued too.
    const { bytesWritten, writableLength } = this.#socket;
    const action = this.#prober.next(now, bytesWritten - writableLength);
    if (action === 'give-up') return this.#lost(`the peer did not answer a ping within ${this.#times.answer} ms`);
    if (action !== 'probe') return this.#wait(action - now);
    this.#prober.probeFollows(bytesWritten);
    this.#webSocket.ping(undefined, true, () => {});
    this.#check();
  }
}
