import { begin, clientOf, type Client, type Runtime } from '../client.js';
import type { Exports } from '../module/abi.js';
import { Guest, SHUT_DOWN } from '../module/guest.js';
import { platformImports, type Import } from '../module/imports.js';
import { Timer } from '../module/timer.js';
import { settingsOf, type Options } from '../options.js';
import type { Transport, Transports } from '../transport.js';
import { wrapTransport } from '../transports/wrap.js';

function refuse(): never {
  throw new Error(SHUT_DOWN);
}

/** The same transports, with every connect failing. */
function refusing(transports: Transports): Transports {
  const entries = Object.entries(transports) as [string, Transport<unknown, unknown> | undefined][];
  return Object.fromEntries(entries.map(([name, real]) => [name, wrapTransport(real, refuse)]));
}

/**
 * An instance that can outlive its client. wasm-bindgen's glue makes one for good, so a shutdown
 * cannot discard it. It is left whole and at rest, with no task, socket or running timer, and its
 * imports keep working: one that threw would leave Rust half way through a function.
 */
export class Instance {
  readonly guest: Guest;
  /** The functions that the module holds. They lead to those of the latest start. */
  readonly platform: Record<string, Import>;
  readonly #runtime: Runtime;
  #current: Record<string, Import>;
  #onCrash: (error: Error) => void;
  /** What the module was told at its first start, and may have kept. */
  #settings: string | undefined;
  /** Shuts the present client down. Absent at rest. */
  #stop: (() => void) | undefined;

  constructor(runtime: Runtime, transports: Transports, options: Options) {
    this.#runtime = runtime;
    this.#onCrash = options.onCrash ?? console.error;
    this.guest = new Guest(runtime.yieldTurn, options.cpuShare ?? 1, (error) => this.#onCrash(error));
    this.#current = platformImports(this.guest, transports, options);
    this.platform = {};
    for (const name of Object.keys(this.#current)) {
      this.platform[name] = (...args) => this.#current[name]!(...args);
    }
    // One clock for all starts.
    this.platform['now'] = this.#current['now']!;
  }

  /** Gives a new client, and shuts down the one before it. */
  start(exports: Exports, transports: Transports, options: Options): Client {
    try {
      return this.#start(exports, transports, options);
    } catch (error) {
      // The module has its imports by now, and must not dial with no client to stop it.
      if (!this.#stop) void this.#rest(transports, options);
      throw error;
    }
  }

  #start(exports: Exports, transports: Transports, options: Options): Client {
    const { guest } = this;
    if (guest.death) {
      throw new Error('the module has crashed, and its loader has no other instance', {
        cause: guest.death,
      });
    }
    guest.exports = {
      ...exports,
      platform_run: (budget) => (this.#stop ? exports.platform_run(budget) : 0),
    };
    if (options.imports) {
      throw new TypeError("wasm-bindgen's glue supplies the imports: leave out the option imports");
    }
    const given = Object.entries(settingsOf(options)).filter(([, value]) => value !== undefined);
    const settings = String(given.toSorted());
    if (settings !== (this.#settings ?? settings)) {
      throw new Error('a module that starts again keeps its policy, limits and logLevel: pass the same');
    }

    this.#stop?.();
    this.#current = platformImports(guest, transports, options);
    this.#onCrash = options.onCrash ?? console.error;
    guest.scheduler.cpuShare = options.cpuShare ?? 1;
    if (this.#settings === undefined) begin(guest);
    this.#settings = settings;
    const client = this.#client(exports, () => this.#rest(transports, options));
    // A sleep that is woken early starts a new timer.
    for (const [handle] of this.#timers()) guest.event(handle, 'timer');
    guest.scheduler.requestRun();
    return client;
  }

  #client(exports: Exports, rest: () => Promise<void>): Client {
    const { guest } = this;
    let stop!: () => void;
    const stopped = new Promise<Error | undefined>((resolve) => {
      void guest.stopped.then(resolve);
      stop = async () => {
        await rest();
        // After a crash, `guest.stopped` gives the cause.
        if (!guest.death) resolve(undefined);
      };
    });
    this.#stop = stop;
    return {
      ...clientOf(guest, () => (this.#stop === stop ? guest : undefined)),
      shutdown: async () => {
        // The module may be on the stack, with a call that the host cannot see.
        await Promise.resolve();
        if (this.#stop === stop) stop();
        await stopped;
      },
      stopped,
      exports: exports as object as Client['exports'],
    };
  }

  async #rest(transports: Transports, options: Options): Promise<void> {
    const { guest } = this;
    const platform = platformImports(guest, refusing(transports), options);
    this.#stop = undefined;
    this.#current = {
      ...platform,
      timer_start(handle, delay) {
        platform['timer_start']!(handle, delay);
        guest.resources.get(handle)!.free(false);
      },
    };
    for (const resource of guest.resources.values()) resource.interrupt?.(SHUT_DOWN);
    for (const [, timer] of this.#timers()) timer.free();
    guest.enter(Reflect.get(guest.exports, 'platform_stop') as () => number);
    // Futures on another executor take this turn to see their resets, and to drop their streams.
    await new Promise<void>(this.#runtime.yieldTurn);
    await Promise.all(guest.closing);
  }

  #timers(): [number, Timer][] {
    return [...this.guest.resources].filter((entry): entry is [number, Timer] => entry[1] instanceof Timer);
  }
}
