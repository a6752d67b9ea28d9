import { REBUILD, VERSION, type Exports } from './module/abi.js';
import { Guest, messageOf, SHUT_DOWN, tagOf, type Argument, type Result, type Value } from './module/guest.js';
import { platformImports } from './module/imports.js';
import { checkImports, linkImports } from './module/link.js';
import type { YieldTurn } from './module/scheduler.js';
import { Timer } from './module/timer.js';
import { checkOptions, type Options } from './options.js';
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

/** A running module. */
export interface Client {
  /**
   * Calls a function of Rust's `export!`. Throws its `Err`, or the reason why the instance is dead.
   * Tasks that it spawns start after it has returned. An import must not call this.
   * A 64-bit or 128-bit result is a BigInt, which `call<bigint>` tells the compiler.
   */
  call<Output extends Result = Value | undefined>(name: string, ...args: Argument[]): NoInfer<Output>;
  usage(): Usage;
  /** Stops the module, resets its streams, and resolves when every socket and timer is free. */
  shutdown(): Promise<void>;
  /** Resolves when the instance is dead and all is free: with the cause, if it crashed. */
  readonly stopped: Promise<Error | undefined>;
  /**
   * The instance's own exports, for another binding layer. In a call made through them, a panic or
   * a failure of the host kills the instance as usual. A trap, or what one of `imports` throws,
   * only reaches that caller.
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
    throw new TypeError(
      'pass bytes, a Response or a Module: readFile(path) for a file, or fetch(url) for a URL',
    );
  }
  if (tagOf(source) !== 'Response') return WebAssembly.compile(source as BufferSource);
  const response = source as Response;
  if (!response.ok) throw new Error(`cannot load ${response.url}: status ${response.status}`);
  return response.headers.get('content-type') === 'application/wasm'
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}

/** Checks the module's version, and has it read its settings. */
export function begin(guest: Guest): void {
  const { exports } = guest;
  if (!exports.platform_version) {
    throw new TypeError('the module does not export platform_version: build it on backend-wasm');
  }
  const version = guest.result(exports.platform_version) as number;
  if (version !== VERSION) {
    throw new Error(`the module has version ${version} of the interface, and this host ${VERSION}: ${REBUILD}`);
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

/** `current` gives the guest, until a client that shares it with others is shut down. */
export function clientOf(guest: Guest, current = (): Guest | undefined => guest): Client {
  const client: Client & Keyed = {
    [GUEST]: current,
    call: (name, ...args) => liveGuestOf(client).call(name, args) as never,
    usage() {
      const held = [...guest.resources.values()];
      return {
        sockets: held.filter((resource) => resource.interrupt).length + guest.closing.size,
        timers: held.filter((resource) => resource instanceof Timer).length,
        buffers: guest.buffers.size,
      };
    },
    async shutdown() {
      // An import that asks for this still has to return into a module that works.
      if (guest.busy) guest.scheduler.defer(() => guest.stop());
      else guest.stop();
      await guest.stopped;
    },
    stopped: guest.stopped,
    exports: guest.exports as object as Client['exports'],
  };
  return client;
}

function guestOf(client: Client): Guest | undefined {
  const current = (client as Keyed | undefined)?.[GUEST];
  if (!current) throw new TypeError('the first argument must be the client that start resolves with');
  return current();
}

export function liveGuestOf(client: Client): Guest {
  const guest = guestOf(client);
  if (!guest) throw new Error(SHUT_DOWN);
  return guest;
}

/**
 * Resets all of a client's streams and connections as `ConnectionLost`, and fails its pending dials.
 * Call it when the network has changed: a browser lets open sockets stall in silence.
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
  return clientOf(guest);
}
