import { begin, clientOf, type Client, type Runtime } from '../client.js';
import { CrashError, SHUT_DOWN, ShutdownError } from '../errors.js';
import type { Exports } from '../module/abi.js';
import { Guest } from '../module/guest.js';
import { platformImports, type Import } from '../module/imports.js';
import { Timer } from '../module/timer.js';
import { settingsOf, type Options } from '../options.js';
import type { Transport, Transports } from '../transport.js';
import { wrapTransport } from '../transports/wrap.js';

function refuse(): never {
  throw new ShutdownError();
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
  /** The latest client, until its shutdown is complete. */
  #client: Client | undefined;
  #isAtRest = true;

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

  /** Gives a new client, once the one before it has been shut down. */
  async start(exports: Exports, transports: Transports, options: Options): Promise<Client> {
    try {
      const settings = this.#check(options);
      // Another start may come first while this one waits.
      // oxlint-disable-next-line no-await-in-loop
      while (this.#client && !this.guest.death) await this.#client.shutdown();
      return this.#start(exports, transports, options, settings);
    } catch (error) {
      // The module has its imports by now, and must not dial with no client to stop it.
      if (!this.#client) this.#rest(transports, options);
      throw error;
    }
  }

  /** Throws if the module cannot start with `options`. Gives the settings among them. */
  #check(options: Options): string {
    if (options.imports) {
      throw new TypeError("wasm-bindgen's glue supplies the imports: leave out the option imports");
    }
    const given = Object.entries(settingsOf(options)).filter(([, value]) => value !== undefined);
    const settings = String(given.toSorted());
    if (settings !== (this.#settings ?? settings) && !this.guest.death) {
      throw new TypeError('a module that starts again keeps its policy, limits and logLevel: pass the same');
    }
    return settings;
  }

  #start(exports: Exports, transports: Transports, options: Options, settings: string): Client {
    const { guest } = this;
    if (guest.death) {
      throw new CrashError('the module has crashed, and its loader has no other instance', {
        cause: guest.death,
      });
    }
    guest.exports = {
      ...exports,
      platform_run: (budget) => (this.#isAtRest ? 0 : exports.platform_run(budget)),
    };
    this.#current = platformImports(guest, transports, options);
    this.#onCrash = options.onCrash ?? console.error;
    guest.scheduler.cpuShare = options.cpuShare ?? 1;
    if (this.#settings === undefined) begin(guest);
    this.#settings = settings;
    this.#isAtRest = false;

    let stop!: () => void;
    const stopping = new Promise<void>((resolve) => (stop = resolve));
    const atRest = stopping.then(() => this.#stop(transports, options));
    // After a crash, `guest.stopped` gives the cause.
    const stopped = Promise.race([guest.stopped, atRest.then(() => (guest.death ? guest.stopped : undefined))]);
    this.#client = clientOf(guest, stop, stopped);
    // A sleep that is woken early starts a new timer.
    for (const [handle] of this.#timers()) guest.event(handle, 'timer');
    guest.scheduler.requestRun();
    return this.#client;
  }

  /** Ends what a shutdown has left. */
  async #stop(transports: Transports, options: Options): Promise<void> {
    const { guest } = this;
    this.#refuseDials(transports, options);
    // Streams that lingered until the shutdown's time-out need one more poll to see their resets.
    await new Promise<void>((resolve) => guest.windDown(resolve));
    this.#rest(transports, options);
    // Futures on another executor take this turn to see their resets, and to drop their streams.
    await new Promise<void>(this.#runtime.yieldTurn);
    await Promise.all(guest.closing);
    this.#client = undefined;
  }

  #refuseDials(transports: Transports, options: Options): void {
    this.#current = platformImports(this.guest, refusing(transports), options);
    for (const resource of this.guest.resources.values()) resource.interrupt?.(SHUT_DOWN);
  }

  #rest(transports: Transports, options: Options): void {
    this.#refuseDials(transports, options);
    const platform = this.#current;
    this.#isAtRest = true;
    this.#current = {
      ...platform,
      timer_start: (handle, delay) => {
        platform['timer_start']!(handle, delay);
        this.guest.resources.get(handle)!.free(false);
      },
    };
    for (const [, timer] of this.#timers()) timer.free();
  }

  #timers(): [number, Timer][] {
    return [...this.guest.resources].filter((entry): entry is [number, Timer] => entry[1] instanceof Timer);
  }
}
