// Pings and pongs on the `ws` package.

import type { Buffer } from 'node:buffer';
import { setImmediate } from 'node:timers';

import type { WebSocket } from 'ws-package';

import { MAX_DELAY } from '../../module/scheduler.js';
import type { Request } from '../../transport.js';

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
  readonly #times: NonNullable<Request['keepAlive']>;
  readonly #lost: (message: string) => void;
  #since = performance.now();
  #probed = false;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(webSocket: WebSocket, times: NonNullable<Request['keepAlive']>, lost: (message: string) => void) {
    this.#webSocket = webSocket;
    this.#times = times;
    this.#lost = lost;
    this.#wait();
  }

  /** The peer has shown that it is there. */
  noteActivity(): void {
    this.#since = performance.now();
    if (!this.#probed) return;
    this.#probed = false;
    if (this.#timer) this.#wait();
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #left(): number {
    const allowed = this.#probed ? this.#times.answer : this.#times.silence;
    return this.#since + allowed - performance.now();
  }

  #wait(): void {
    clearTimeout(this.#timer);
    // After a long task timers run before reads, and the answer may be waiting in the socket.
    const check = (): unknown => setImmediate(() => setImmediate(() => this.#check()));
    this.#timer = setTimeout(check, Math.min(Math.max(this.#left(), 0), MAX_DELAY));
  }

  #check(): void {
    if (!this.#timer) return;
    if (this.#webSocket.isPaused) this.noteActivity();
    if (this.#left() <= 0) {
      if (this.#probed) {
        return this.#lost(`the peer did not answer a ping within ${this.#times.answer} ms`);
      }
      this.#since = performance.now();
      this.#probed = true;
      this.#webSocket.ping(undefined, true, () => {});
    }
    this.#wait();
  }
}
