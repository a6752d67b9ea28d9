import type { Link } from './link.js';
import { costOf, WINDOW, type Order, type Report } from './protocol.js';

/** A socket with input that waits for the window. */
export interface Source {
  /** Posts some of it, and says whether more is left. */
  postInput(): boolean;
}

/** Keeps the server's reports within the window, and lets sockets take turns at it. */
export class Outlet {
  readonly #link: Link<Report, Order>;
  readonly #waiting = new Set<Source>();
  #unacknowledged = 0;

  constructor(link: Link<Report, Order>) {
    this.#link = link;
  }

  get hasRoom(): boolean {
    return this.#unacknowledged < WINDOW;
  }

  /** Whether the other side is so far behind that a peer may open no more channels. */
  get isSwamped(): boolean {
    return this.#unacknowledged > 2 * WINDOW;
  }

  post(report: Report, transfer?: ArrayBuffer): void {
    this.#unacknowledged += costOf(report);
    this.#link.post(report, transfer);
  }

  /** Has `source` post its input, as there is room. */
  wait(source: Source): void {
    this.#waiting.add(source);
    this.credit(0);
  }

  forget(source: Source): void {
    this.#waiting.delete(source);
  }

  credit(cost: number): void {
    this.#unacknowledged -= cost;
    for (const source of this.#waiting) {
      if (!this.hasRoom) return;
      this.#waiting.delete(source);
      if (source.postInput()) this.#waiting.add(source);
    }
  }
}
