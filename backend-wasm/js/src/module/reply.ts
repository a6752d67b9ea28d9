import { ShutdownError } from '../errors.js';
import type { Awaiter, Guest, Result } from './guest.js';

interface Reader {
  resolve(next: IteratorResult<Result>): void;
  reject(error: unknown): void;
}

/** The host's end of one call that answers later. It holds no item: each one has a reader. */
export class Reply implements Awaiter {
  readonly #many: boolean;
  readonly #readers: Reader[] = [];
  #guest!: Guest;
  #signal: AbortSignal | undefined;
  /** Present while the module holds its end. */
  #handle: number | undefined;
  /** Readers of which the module has yet to hear. */
  #unasked = 0;
  /** What an export that is not async gave. */
  #immediate: IteratorResult<Result> | undefined;
  /** Set when nothing more will come, with an error until a reader has taken it. */
  #end: { error?: unknown } | undefined;
  #isAbandoned = false;

  constructor(many: boolean) {
    this.#many = many;
  }

  call(guest: Guest, name: string, args: readonly unknown[], signal?: AbortSignal): void {
    if (signal !== undefined && typeof signal?.throwIfAborted !== 'function') {
      throw new TypeError('the option signal must be an AbortSignal');
    }
    signal?.throwIfAborted();
    this.#guest = guest;
    this.#signal = signal;
    signal?.addEventListener('abort', this.#abort);
    const value = guest.call(name, args, this);
    if (this.#handle !== undefined) return;
    if (this.#many) throw new TypeError(`${name} gives no stream: call it with callAsync`);
    this.#immediate = { value };
    this.#finish({});
  }

  next(): Promise<IteratorResult<Result>> {
    return new Promise((resolve, reject) => {
      if (this.#immediate) return resolve(this.#immediate);
      this.#readers.push({ resolve, reject });
      if (this.#end) return this.#dismissReaders();
      this.#unasked++;
      this.#guest.scheduler.defer(this.#tell);
    });
  }

  /** Ends it with no error. */
  cancel(): void {
    this.#finish({});
    this.#end = {};
  }

  /** Cancels it once the reads that wait have been answered, since no other can follow. */
  abandon(): void {
    this.#isAbandoned = true;
    if (this.#readers.length === 0) this.cancel();
  }

  fail(error: unknown): void {
    this.#finish({ error });
  }

  start(handle: number, many: boolean): boolean {
    if (many !== this.#many) return false;
    this.#handle = handle;
    // An import may have aborted the signal during the call.
    if (this.#end) this.#guest.scheduler.defer(this.#tell);
    return true;
  }

  receive(value: Result | Error): void {
    if (value instanceof Error) this.fail(value);
    else this.#readers.shift()?.resolve({ done: false, value });
    if (this.#isAbandoned) this.abandon();
  }

  free(abort: boolean): void {
    // A refusal, which the call itself throws.
    if (this.#handle === undefined) return;
    this.#handle = undefined;
    this.#finish(abort ? { error: this.#guest.death ?? new ShutdownError() } : {});
  }

  readonly #abort = (): void => this.fail(this.#signal?.reason);

  readonly #tell = (): void => {
    const wanted = this.#unasked;
    this.#unasked = 0;
    if (this.#handle === undefined) return;
    if (this.#end) this.#guest.event(this.#handle, 'stopped');
    else this.#guest.event(this.#handle, 'drained', wanted);
  };

  #finish(end: { error?: unknown }): void {
    if (this.#end) return;
    this.#end = end;
    this.#signal?.removeEventListener('abort', this.#abort);
    if (this.#handle !== undefined) this.#guest.scheduler.defer(this.#tell);
    this.#dismissReaders();
  }

  #dismissReaders(): void {
    for (const reader of this.#readers.splice(0)) {
      if ('error' in this.#end!) reader.reject(this.#end.error);
      else reader.resolve({ done: true, value: undefined });
      this.#end = {};
    }
  }
}
