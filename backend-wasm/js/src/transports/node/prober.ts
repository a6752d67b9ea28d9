// When to ping a silent peer, and when to give it up. platform-core's keep_alive.rs has the same rule,
// and the reasons for it. Times are in milliseconds.

import type { Request } from '../../transport.js';

export type Times = NonNullable<Request['keepAlive']>;

/** The time to answer is waited out in steps, so that a pause of our own uses up only one. */
const STEPS = 5;
/** What a link of 256 kbit/s takes for a byte. */
const TIME_PER_BYTE = 1000 / 32_768;
/** The most that is taken to wait out of sight: the largest send buffer of Linux, by default. */
const MOST_HIDDEN = 4 * 2 ** 20;

export class Prober {
  readonly #times: Times;
  /** When the silence ends, or this step of the time to answer. */
  #deadline: number;
  /** Present while an answer is awaited. */
  #stepsLeft: number | undefined;
  /** The bytes that have gone out of sight, and when a slow link would have brought them all to the peer. */
  #counted = 0;
  #clearsAt = 0;
  #aheadOfProbe = Infinity;
  #unanswered = 0;

  constructor(times: Times, now: number) {
    this.#times = times;
    this.#deadline = now + times.silence;
  }

  get isProbing(): boolean {
    return this.#stepsLeft !== undefined;
  }

  /** The peer has shown that it is there, or we could not have heard it. */
  heard(now: number): void {
    this.#deadline = now + this.#times.silence;
    this.#stepsLeft = undefined;
  }

  /** Bytes behind the probe earn no time, since the system of a frozen program takes them too. */
  probeFollows(bytes: number): void {
    this.#aheadOfProbe = bytes;
  }

  /** The peer has answered a probe, so it has read all that came before that one. */
  answered(): void {
    if (this.#unanswered === 1) [this.#counted, this.#clearsAt] = [this.#aheadOfProbe, 0];
    this.#unanswered = Math.max(this.#unanswered - 1, 0);
  }

  /** What is due, or when to ask again. `delivered` counts all the bytes that the system has taken. */
  next(now: number, delivered: number): 'probe' | 'give-up' | number {
    this.#count(now, this.isProbing ? Math.min(delivered, this.#aheadOfProbe) : delivered);
    if (now < this.#deadline) return this.#deadline;
    this.#deadline = now + this.#times.answer / STEPS;
    if (this.#stepsLeft === undefined) {
      this.#stepsLeft = STEPS;
      this.#unanswered++;
      return 'probe';
    }
    this.#stepsLeft = this.#clearsAt > now ? STEPS : this.#stepsLeft - 1;
    return this.#stepsLeft > 0 ? this.#deadline : 'give-up';
  }

  #count(now: number, delivered: number): void {
    const more = Math.max(delivered - this.#counted, 0);
    this.#clearsAt = Math.min(Math.max(this.#clearsAt, now) + more * TIME_PER_BYTE, now + MOST_HIDDEN * TIME_PER_BYTE);
    this.#counted += more;
  }
}
