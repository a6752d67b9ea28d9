import { VERSION, type Exports } from './abi.js';
import { Guest, type Value } from './guest.js';
import { linkImports, platformImports } from './imports.js';
import { check, type Options } from './options.js';
import type { YieldTurn } from './scheduler.js';
import { Timer } from './timer.js';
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
   */
  call(name: string, ...args: (Value | boolean)[]): Value | undefined;
  usage(): Usage;
  /** Stops the module, resets its streams, and resolves when every socket and timer is free. */
  shutdown(): Promise<void>;
  /** Resolves when the instance is dead and all is free: with the cause, if it crashed. */
  readonly stopped: Promise<Error | undefined>;
  /**
   * The instance's own exports, for another binding layer such as wasm-bindgen's. A panic in a call
   * made through them kills the instance as usual, but a trap is only thrown to that caller.
   */
  readonly exports: Readonly<Record<string, unknown>>;
}

async function compile(source: unknown): Promise<WebAssembly.Module> {
  if (source instanceof WebAssembly.Module) return source;
  if (typeof source === 'string' || source instanceof URL) {
    throw new TypeError('pass bytes, a Response or a Module, such as fetch(url)');
  }
  if (!(source instanceof Response)) return WebAssembly.compile(source as BufferSource);
  if (!source.ok) throw new Error(`cannot load ${source.url}: status ${source.status}`);
  return source.headers.get('content-type') === 'application/wasm'
    ? WebAssembly.compileStreaming(source)
    : WebAssembly.compile(await source.arrayBuffer());
}

/** What `start` does on every runtime. */
export async function startOn(
  yieldTurn: YieldTurn,
  transports: Transports,
  source: Source | PromiseLike<Source>,
  options: Options,
): Promise<Client> {
  const { cpuShare = 1, onCrash = console.error, imports = {} } = options;
  const module = await compile(await source);
  check(cpuShare > 0 && cpuShare <= 1, 'cpuShare', cpuShare);
  const guest = new Guest(yieldTurn, cpuShare, onCrash);
  const platform = platformImports(guest, transports, options);
  const instance = await WebAssembly.instantiate(module, linkImports(guest, platform, imports));
  guest.exports = instance.exports as unknown as Exports;

  const version = guest.call('platform_version', []);
  if (version !== VERSION) {
    throw new Error(`the module has version ${version} of the interface, and this host ${VERSION}`);
  }
  guest.call('platform_start', []);

  return {
    call: (name, ...args) => guest.call(`app_${name}`, args),
    usage() {
      const timers = [...guest.resources.values()].filter((held) => held instanceof Timer).length;
      const sockets = guest.resources.size - timers + guest.closing.size;
      return { sockets, timers, buffers: guest.buffers.size };
    },
    async shutdown() {
      // An import that asks for this still has to return into a module that works.
      if (guest.busy) guest.scheduler.defer(() => guest.stop());
      else guest.stop();
      await guest.stopped;
    },
    stopped: guest.stopped,
    exports: instance.exports,
  };
}
