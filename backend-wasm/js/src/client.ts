import { VERSION, type Exports } from './abi.js';
import { Guest, messageOf, type Value } from './guest.js';
import { platformImports } from './imports.js';
import { linkImports } from './link.js';
import { checkOptions, type Options } from './options.js';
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
  call(name: string, ...args: Value[]): Value | undefined;
  usage(): Usage;
  /** Stops the module, resets its streams, and resolves when every socket and timer is free. */
  shutdown(): Promise<void>;
  /** Resolves when the instance is dead and all is free: with the cause, if it crashed. */
  readonly stopped: Promise<Error | undefined>;
  /**
   * The instance's own exports, for another binding layer such as wasm-bindgen's. In a call made
   * through them, a panic or a failure of the host kills the instance as usual. A trap, or what one
   * of `imports` throws, only reaches that caller: wasm-bindgen reports errors in that way.
   */
  readonly exports: Readonly<Record<string, unknown>>;
}

async function compile(source: unknown): Promise<WebAssembly.Module> {
  if (source instanceof WebAssembly.Module) return source;
  if (typeof source === 'string' || source instanceof URL) {
    throw new TypeError(
      'pass bytes, a Response or a Module: readFile(path) for a file, or fetch(url) for a URL',
    );
  }
  if (!(source instanceof Response)) return WebAssembly.compile(source as BufferSource);
  if (!source.ok) throw new Error(`cannot load ${source.url}: status ${source.status}`);
  return source.headers.get('content-type') === 'application/wasm'
    ? WebAssembly.compileStreaming(source)
    : WebAssembly.compile(await source.arrayBuffer());
}

/** Checks the module's version, and has it read its settings. */
function begin(guest: Guest): void {
  const { exports } = guest;
  if (!exports.platform_version) {
    throw new TypeError('the module does not export platform_version: build it on backend-wasm');
  }
  const version = guest.result(exports.platform_version) as number;
  if (!(version >= 1 && version <= VERSION)) {
    throw new Error(`the module has version ${version} of the interface, and this host ${VERSION}`);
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

/** What `start` does on every runtime. */
export async function startOn(
  yieldTurn: YieldTurn,
  transports: Transports,
  source: Source | PromiseLike<Source>,
  options: Options,
): Promise<Client> {
  const { cpuShare = 1, onCrash = console.error, imports = {} } = options;
  const module = await compile(await source);
  checkOptions(options);
  const guest = new Guest(yieldTurn, cpuShare, onCrash);
  const platform = platformImports(guest, transports, options);
  const linked = linkImports(guest, module, platform, imports);
  const instance = await WebAssembly.instantiate(module, linked);
  guest.exports = instance.exports as unknown as Exports;
  begin(guest);

  return {
    call: (name, ...args) => guest.call(name, args),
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
