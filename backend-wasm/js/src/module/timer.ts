import type { Guest, Resource } from './guest.js';
import { MAX_DELAY } from './scheduler.js';

/** One of the module's timers. */
export class Timer implements Resource {
  readonly #timeout: ReturnType<typeof setTimeout>;

  constructor(guest: Guest, handle: number, milliseconds: number) {
    const delay = Math.min(Math.ceil(milliseconds), MAX_DELAY);
    this.#timeout = setTimeout(() => guest.event(handle, 'timer'), delay);
  }

  free(): void {
    clearTimeout(this.#timeout);
  }
}
