import { ARGUMENT_KINDS, EVENTS, type EventName, type Exports } from './abi.js';
import { Scheduler, type YieldTurn } from './scheduler.js';

/** What crosses the boundary in a call. */
export type Value = number | boolean | string | Uint8Array;

/** What the host holds for one of the module's handles. */
export interface Resource {
  /** Frees it and silences it. `abort` asks for a reset, where that means anything. */
  free(abort: boolean): void;
}

/** The `slot` of `hand_over` that is the result of the export being called. */
const RESULT = 2 ** 32 - 1;

const encoder = new TextEncoder();
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

function kindOf(argument: unknown): (typeof ARGUMENT_KINDS)[number] {
  const type = typeof argument;
  if (type === 'string' || argument instanceof Uint8Array) return 'buffer';
  return type === 'number' || type === 'boolean' ? type : 'other';
}

/** One instance of a module: the only way in, and all that must be freed when it dies. */
export class Guest {
  /** Set as soon as the instance exists. */
  exports!: Exports;
  readonly scheduler: Scheduler;
  readonly resources = new Map<number, Resource>();
  /** The buffers lent to the call in progress, by index. */
  readonly buffers = new Map<number, Uint8Array>();
  /** What the module has passed with `hand_over`, by slot, until it is picked up. */
  readonly handedOver = new Map<number, Value | Error>();
  /** Sockets that have been given up and are not yet free. */
  readonly closing = new Set<Promise<unknown>>();
  readonly stopped: Promise<Error | undefined>;
  readonly #onCrash: (error: Error) => void;
  #resolveStopped!: (crash: Error | undefined) => void;
  /** What a call gets once the instance is dead. */
  #death: Error | undefined;
  #depth = 0;
  #lastIndex = 0;

  constructor(yieldTurn: YieldTurn, cpuShare: number, onCrash: (error: Error) => void) {
    const run = (budget: number): boolean => !!this.#enter(() => this.exports.platform_run(budget));
    this.scheduler = new Scheduler(run, yieldTurn, cpuShare);
    this.#onCrash = onCrash;
    this.stopped = new Promise((resolve) => (this.#resolveStopped = resolve));
  }

  /** Whether the module is on the stack, and so must not be entered. */
  get busy(): boolean {
    return this.#depth > 0;
  }

  /** A view of the module's memory, good until that next grows. */
  view(pointer: number, length: number): Uint8Array<ArrayBuffer> {
    return new Uint8Array(this.exports.memory.buffer, pointer, length);
  }

  text(pointer: number, length: number): string {
    return decoder.decode(this.view(pointer, length));
  }

  /**
   * Runs one of the module's imports. Another binding layer may have entered the module without
   * us, so this also marks it busy, and keeps a dead one from starting what nothing would free.
   */
  serve<Args extends unknown[], Result>(target: (...args: Args) => Result, args: Args): Result {
    if (this.#death) throw this.#death;
    this.#depth++;
    try {
      return target(...args);
    } finally {
      this.#depth--;
    }
  }

  /** Delivers an event. The module must not be busy. */
  event(handle: number, name: EventName, value = 0, payload?: Uint8Array | string, code = 0): void {
    const event = EVENTS.indexOf(name);
    this.#enter(() =>
      this.exports.platform_event(handle, event, value, code, payload ? this.#lend(payload) : 0),
    );
  }

  /** Calls a function of `export!`. The module checks the arguments, as it knows their names. */
  call(name: string, args: readonly unknown[]): Value | undefined {
    if (this.#death) throw this.#death;
    if (this.busy) throw new Error(`cannot call ${name} from an import: use queueMicrotask`);
    const target: unknown = Reflect.get(this.exports, `app_${name}`);
    if (typeof target !== 'function') throw new TypeError(`the module does not export ${name}`);
    const count = target.length - 1;
    if (args.length !== count) {
      throw new TypeError(`${name} takes ${count} argument(s), and was given ${args.length}`);
    }
    return this.result(() => {
      let kinds = 0;
      const numbers = args.map((argument, position) => {
        const kind = kindOf(argument);
        kinds |= ARGUMENT_KINDS.indexOf(kind) << (2 * position);
        if (kind === 'buffer') return this.#lend(argument as Uint8Array | string);
        return kind === 'other' ? 0 : Number(argument);
      });
      return target(kinds, ...numbers) as number;
    });
  }

  /** Makes a call of an export, and throws what that reports or what killed the instance. */
  result(call: () => number | void): Value | undefined {
    this.handedOver.clear();
    const returned = this.#enter(call as () => number);
    const result = this.#death ?? this.handedOver.get(RESULT) ?? returned;
    this.handedOver.clear();
    if (result instanceof Error) throw result;
    return result;
  }

  /** Counts a socket as held until what its transport returned has settled. */
  dispose(free: () => void | Promise<void>): void {
    const freed: Promise<unknown> = (async () => free())()
      .catch(() => {})
      .then(() => this.closing.delete(freed));
    this.closing.add(freed);
  }

  /** Kills the instance and frees all that it holds. Only the first call counts. */
  stop(crash?: Error): void {
    if (this.#death) return;
    this.#death = crash ?? new Error('the module has been shut down');
    this.scheduler.stop();
    for (const resource of this.resources.values()) resource.free(true);
    this.resources.clear();
    void Promise.all(this.closing).then(() => this.#resolveStopped(crash));
    // From an empty stack, so that a handler that throws cannot upset the clean-up.
    if (crash) queueMicrotask(() => this.#onCrash(crash));
  }

  /** Kills the instance because `cause` was thrown in it or through it. */
  crash(cause: unknown): void {
    this.stop(new Error(`the module crashed: ${messageOf(cause)}`, { cause }));
  }

  #lend(value: Uint8Array | string): number {
    // It counts through every index but 0, so that a stale one finds nothing.
    this.#lastIndex = (this.#lastIndex + 1) >>> 0 || 1;
    this.buffers.set(this.#lastIndex, typeof value === 'string' ? encoder.encode(value) : value);
    return this.#lastIndex;
  }

  #enter(call: () => number): number | undefined {
    if (this.#death) return undefined;
    const start = performance.now();
    this.#depth++;
    try {
      return call();
    } catch (cause) {
      this.crash(cause);
      return undefined;
    } finally {
      this.#depth--;
      this.buffers.clear();
      this.scheduler.charge(performance.now() - start);
    }
  }
}
