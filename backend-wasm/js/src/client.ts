import { LoadError, ShutdownError, type CrashError } from './errors.js';
import { REBUILD, VERSION, type Exports } from './module/abi.js';
import { Guest, messageOf, tagOf, type Argument, type Result, type Value } from './module/guest.js';
import { platformImports } from './module/imports.js';
import { checkImports, linkImports, mapValues } from './module/link.js';
import { MAX_DELAY, type YieldTurn } from './module/scheduler.js';
import { Timer } from './module/timer.js';
import { check, checkOptions, type Options } from './options.js';
import type { Transports } from './transport.js';

/** A `WebAssembly.Module`. Node's types have no name for it. */
type CompiledModule = object;

/** A module: its bytes, the answer to a `fetch` of it, or already compiled. */
export type Source = ArrayBuffer | ArrayBufferView | Response | CompiledModule;

/** What an instance holds now. */
export interface Usage {
  /** Streams, connections and data channels, with those that are still closing. */
  readonly sockets: number;
  readonly timers: number;
  /** Buffer indexes. There are none between calls. */
  readonly buffers: number;
}

export interface ShutdownOptions {
  /** After so many milliseconds, what is undelivered is reset. By default, the bounds of a drop hold. */
  readonly timeout?: number | undefined;
}

/** A running module. */
export interface Client {
  /**
   * Calls a function of Rust's `export!`. Throws its `Err`, or the reason why the instance is dead.
   * Tasks that it spawns start after it has returned. An import must not call this.
   * A 64-bit or 128-bit result is a BigInt, which `call<bigint>` tells the compiler.
   */
  call<Output extends Result = Value | undefined>(name: string, ...args: Argument[]): NoInfer<Output>;
  usage(): Usage;
  /**
   * Drops the module's tasks, lets its streams deliver what they have accepted, and resolves when
   * every socket and timer is free.
   * A stream in a static is never dropped: it is closed if all has been flushed, and otherwise reset.
   */
  shutdown(options?: ShutdownOptions): Promise<void>;
  /** Resolves when the instance is dead and all is free: with the cause, if it crashed. */
  readonly stopped: Promise<CrashError | undefined>;
  /**
   * The instance's own exports, for another binding layer. In a call made through them, a panic or
   * a failure of the host kills the instance as usual. A trap, or what one of `imports` throws,
   * only reaches that caller. Once the client has stopped, the functions throw.
   */
  readonly exports: Readonly<Record<string, unknown>>;
}

/** What differs between runtimes. */
export interface Runtime {
  readonly yieldTurn: YieldTurn;
  transports(): Transports;
}

/** A client's key for a function that gives its guest. A `WeakMap` would not know a proxy of it. */
const GUEST = Symbol();

interface Keyed {
  [GUEST]?: () => Guest | undefined;
}

async function compile(source: unknown): Promise<WebAssembly.Module> {
  if (tagOf(source) === 'WebAssembly.Module') return source as WebAssembly.Module;
  if (typeof source === 'string' || source instanceof URL) {
    throw new TypeError('pass bytes, a Response or a Module: readFile(path) or fetch(url)');
  }
  if (tagOf(source) !== 'Response') return WebAssembly.compile(source as BufferSource);
  const response = source as Response;
  if (!response.ok) throw new LoadError(`cannot load ${response.url}: status ${response.status}`);
  return response.headers.get('content-type') === 'application/wasm'
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}

/** Checks the module's version, and has it read its settings. */
export function begin(guest: Guest): void {
  const { exports } = guest;
  if (!exports.platform_version) {
    throw new LoadError('the module does not export platform_version: build it on backend-wasm');
  }
  const version = guest.result(exports.platform_version) as number;
  if (version !== VERSION) {
    throw new LoadError(`the module has version ${version} of the interface, and this host ${VERSION}: ${REBUILD}`);
  }
  try {
    guest.result(exports.platform_start);
  } catch (error) {
    // The module names a limit as Rust does.
    (error as Error).message = messageOf(error).replace(/`\w+`/, (name) =>
      name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()),
    );
    throw error;
  }
}

/** `stop` frees all that is left after a shutdown, and so settles `stopped`. It may be called again. */
export function clientOf(guest: Guest, stop = (): void => guest.stop(), stopped = guest.stopped): Client {
  let isShutDown = false;
  const whileAlive = (target: unknown): unknown => {
    if (typeof target !== 'function') return target;
    return (...args: unknown[]): unknown => {
      liveGuestOf(client);
      return target(...args);
    };
  };
  const client: Client & Keyed = {
    [GUEST]: () => (isShutDown ? undefined : guest),
    call: (name, ...args) => liveGuestOf(client).call(name, args) as never,
    usage() {
      const held = [...guest.resources.values()];
      return {
        sockets: held.filter((resource) => resource.interrupt).length + guest.closing.size,
        timers: held.filter((resource) => resource instanceof Timer).length,
        buffers: guest.buffers.size,
      };
    },
    async shutdown({ timeout = Infinity } = {}) {
      check(typeof timeout === 'number' && timeout >= 0, 'timeout', timeout);
      if (!isShutDown) guest.windDown(stop);
      isShutDown = true;
      const timer = timeout > MAX_DELAY ? undefined : setTimeout(stop, timeout);
      await stopped;
      clearTimeout(timer);
    },
    stopped,
    exports: mapValues(guest.exports as object as Client['exports'], whileAlive),
  };
  return client;
}

function guestOf(client: Client): Guest | undefined {
  const current = (client as Keyed | undefined)?.[GUEST];
  if (!current) throw new TypeError('the first argument must be the client from start');
  return current();
}

export function liveGuestOf(client: Client): Guest {
  const guest = guestOf(client);
  if (!guest) throw new ShutdownError();
  if (guest.death) throw guest.death;
  return guest;
}

/**
 * Resets all of a client's streams and connections as `ConnectionLost`, and fails its pending dials.
 * An application that knows the network to have changed can so redial without waiting.
 */
export function resetConnections(client: Client): void {
  for (const resource of guestOf(client)?.resources.values() ?? []) {
    resource.interrupt?.('the embedder reset all connections');
  }
}

/** What `start` does on every runtime. */
export async function startOn(
  runtime: Runtime,
  source: Source | PromiseLike<Source>,
  options: Options,
): Promise<Client> {
  const { cpuShare = 1, onCrash = console.error, imports = {} } = options;
  const module = await compile(await source);
  checkOptions(options);
  const guest = new Guest(runtime.yieldTurn, cpuShare, onCrash);
  const platform = platformImports(guest, options.transports ?? runtime.transports(), options);
  checkImports(module, platform, imports);
  const instance = await WebAssembly.instantiate(module, linkImports(guest, platform, imports));
  guest.exports = instance.exports as unknown as Exports;
  begin(guest);
  // Keys may lie anywhere in it, and the embedder may keep the client for long.
  void guest.stopped.then(() => new Uint8Array(guest.exports.memory.buffer).fill(0));
  return clientOf(guest);
}
