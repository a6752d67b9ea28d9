import { CrashError, SHUT_DOWN, ShutdownError } from '../errors.js';
import { ARGUMENT_KINDS, EVENTS, type EventName, type Exports } from './abi.js';
import { Scheduler, type YieldTurn } from './scheduler.js';

/** What crosses the boundary in a call. */
export type Value = number | boolean | string | Uint8Array;

/** What a function of `export!` can take. */
export type Argument = Value | bigint | ArrayBufferLike;

/** What it can give. */
export type Result = Value | bigint | undefined;

/** What the host holds for one of the module's handles. */
export interface Resource {
  /** Frees it and silences it. `abort` asks for a reset, where that means anything. */
  free(abort: boolean): void;
  /**
   * Ends a stream or connection, by default with a reset, and tells the module that it was lost.
   * Nothing else has this.
   */
  interrupt?(message: string, abort?: boolean): void;
  /** Whether it is an open stream, and has handed the system all that it was given. */
  readonly isFlushed?: boolean;
}

/** Waits for an export that answers later. */
export interface Awaiter extends Resource {
  /** Says whether it wants such a reply: `many` values, or one. */
  start(handle: number, many: boolean): boolean;
  receive(value: Result | Error): void;
}

/** The `slot` of `hand_over` that is the result of the export being called. */
const RESULT = 2 ** 32 - 1;

/** The highest index of a buffer. */
const MAX_INDEX = 2 ** 32 - 1;

/** How many bits each argument has in an export's first parameter, which tells their kinds. */
const KIND_BITS = 3;

const encoder = new TextEncoder();
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

/** V8's `clear` leaves the values in a table that it drops, where only a full collection frees them. */
export function empty(map: Map<number, unknown>): void {
  for (const key of map.keys()) map.delete(key);
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

/** The name of a built-in class. Unlike `instanceof`, it also knows those of another realm. */
export function tagOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}

/** An argument's kind, and its number or what to lend. It throws on a buffer that was transferred. */
function classify(argument: unknown): [(typeof ARGUMENT_KINDS)[number], number | string | Uint8Array] {
  const type = typeof argument;
  const tag = tagOf(argument);
  if (type === 'number' || type === 'boolean') return [type, Number(argument)];
  if (type === 'string') return ['text', argument as string];
  if (tag === 'Uint8Array') return ['bytes', (argument as Uint8Array).subarray()];
  if (tag.endsWith('ArrayBuffer')) return ['bytes', new Uint8Array(argument as ArrayBuffer)];
  return ['other', type === 'bigint' ? String(argument) : 0];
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
  readonly handedOver = new Map<number, Value | bigint | Error>();
  /** Sockets that have been given up and are not yet free. */
  readonly closing = new Set<Promise<unknown>>();
  readonly stopped: Promise<CrashError | undefined>;
  /** What a call gets once the instance is dead. */
  death: Error | undefined;
  /** Who waits for the call in progress, if it may answer later. */
  awaiter: Awaiter | undefined;
  /** The digits of what the embedder's last import returned, if that was an integer. */
  answer = '';
  readonly #onCrash: (error: Error) => void;
  #resolveStopped!: (crash: Error | undefined) => void;
  /** Present while the module winds down. */
  #afterRun: (() => void) | undefined;
  #depth = 0;
  #lastIndex = 0;

  constructor(yieldTurn: YieldTurn, cpuShare: number, onCrash: (error: Error) => void) {
    const run = (budget: number): boolean => {
      const isReady = !!this.enter(() => this.exports.platform_run(budget));
      this.#afterRun?.();
      return isReady;
    };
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
  serve<Args extends unknown[], Answer>(target: (...args: Args) => Answer, args: Args): Answer {
    if (this.death) throw this.death;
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
    this.enter(() =>
      this.exports.platform_event(handle, event, value, code, payload === undefined ? 0 : this.#lend(payload)),
    );
  }

  /** Calls a function of `export!`. The module checks the arguments, as it knows their names. */
  call(name: string, args: readonly unknown[], awaiter?: Awaiter): Result {
    if (this.death) throw this.death;
    if (this.busy) throw new TypeError(`cannot call ${name} from an import: use queueMicrotask`);
    const target: unknown = Reflect.get(this.exports, `app_${name}`);
    if (typeof target !== 'function') throw new TypeError(`the module does not export ${name}`);
    const count = target.length - 1;
    if (args.length !== count) {
      throw new TypeError(`${name} takes ${count} argument(s), and was given ${args.length}`);
    }
    const classified = args.map(classify);
    this.awaiter = awaiter;
    return this.result(() => {
      let kinds = 0;
      const numbers = classified.map(([kind, value], position) => {
        kinds += ARGUMENT_KINDS.indexOf(kind) * 2 ** (KIND_BITS * position);
        return typeof value === 'number' ? value : this.#lend(value);
      });
      return target(kinds, ...numbers) as number;
    });
  }

  /** Makes a call of an export, and throws what that reports or what killed the instance. */
  result(call: () => number | void): Result {
    empty(this.handedOver);
    const result = this.takeResult(this.enter(call as () => number));
    this.awaiter = undefined;
    if (this.death) throw this.death;
    if (result instanceof Error) throw result;
    return result;
  }

  /** The result that the module has handed over, or else the number that it gave. */
  takeResult(number: number | undefined): Result | Error {
    const result = this.handedOver.get(RESULT) ?? number;
    empty(this.handedOver);
    return result;
  }

  /** Counts a socket as held until what its transport returned has settled. */
  dispose(free: () => void | Promise<void>): void {
    const freed: Promise<unknown> = (async () => free())()
      .catch(() => {})
      .then(() => this.closing.delete(freed));
    this.closing.add(freed);
  }

  /** Drops the module's tasks, and calls `done` once its dropped streams have stopped lingering. */
  windDown(done: () => void): void {
    // A stream that no task owns is never dropped. It ends as at a process's exit, since a reset
    // would discard what the system has yet to deliver.
    const flushed = [...this.resources.values()].filter((resource) => resource.isFlushed);
    this.#afterRun = () => {
      if (this.enter(() => this.exports.platform_stop())) return;
      this.#afterRun = undefined;
      for (const stream of flushed) stream.interrupt!(SHUT_DOWN, false);
      done();
    };
    // The module may be on the stack.
    this.scheduler.defer(() => this.#afterRun?.());
  }

  /** Kills the instance and frees all that it holds. Only the first call counts. */
  stop(crash?: CrashError): void {
    if (this.death) return;
    this.death = crash ?? new ShutdownError();
    this.scheduler.stop();
    for (const resource of this.resources.values()) resource.free(true);
    this.resources.clear();
    void Promise.all(this.closing).then(() => this.#resolveStopped(crash));
    // From an empty stack, so that a handler that throws cannot upset the clean-up.
    if (crash) queueMicrotask(() => this.#onCrash(crash));
  }

  /** Kills the instance because `cause` was thrown in it or through it. */
  crash(cause: unknown): void {
    this.stop(new CrashError(`the module crashed: ${messageOf(cause)}`, { cause }));
  }

  #lend(value: Uint8Array | string): number {
    // It counts through every index but 0, so that a stale one finds nothing.
    this.#lastIndex = this.#lastIndex === MAX_INDEX ? 1 : this.#lastIndex + 1;
    this.buffers.set(this.#lastIndex, typeof value === 'string' ? encoder.encode(value) : value);
    return this.#lastIndex;
  }

  /** Runs an export, unless the instance is dead. What it throws is a crash. */
  enter(call: () => number): number | undefined {
    if (this.death) return undefined;
    const start = performance.now();
    this.#depth++;
    try {
      return call();
    } catch (cause) {
      this.crash(cause);
      return undefined;
    } finally {
      this.#depth--;
      empty(this.buffers);
      this.scheduler.charge(performance.now() - start);
    }
  }
}
