// Starts a module of wasm-bindgen, and ties its functions to the life of the client. The glue alone
// would run them on a dead instance, and leave their promises pending for ever.

import { liveGuestOf, type Client, type Runtime } from '../client.js';
import { LoadError, ShutdownError } from '../errors.js';
import type { Options } from '../options.js';
import { startWithOn, type Loader } from './start-with.js';

/** What wasm-bindgen has generated, imported as `* as glue`. */
export interface Glue {
  readonly link_platform: Loader;
}

export interface Started<App> {
  readonly client: Client;
  /**
   * The glue's functions and classes. After a crash or a shutdown of `client` they throw, as do the
   * methods of the objects that they gave, apart from `free`, and their pending promises reject.
   * A future on wasm-bindgen's executor is not dropped: its sleep waits for the next start. Statics stay too.
   */
  readonly app: App;
}

type Callable = (...args: unknown[]) => unknown;

/** The member in which an object of the glue keeps its place in the module's memory. */
const POINTER = '__wbg_ptr';

/** The object behind each proxy. The glue's finalizers know an object by its identity. */
const targets = new WeakMap<object, object>();

const unwrap = (value: unknown): unknown => targets.get(value as object) ?? value;

export async function startBindgenOn<App extends Glue>(
  runtime: Runtime,
  glue: App,
  options: Options,
): Promise<Started<App>> {
  if (typeof glue?.link_platform !== 'function') {
    throw new LoadError("the glue has no link_platform: turn on backend-wasm's feature wasm-bindgen");
  }
  const client = await startWithOn(runtime, glue.link_platform, options);
  const guard = new Guard(client);
  const members = Object.entries(glue).map(([name, member]) => [name, guard.member(member)]);
  return { client, app: Object.fromEntries(members) as App };
}

class Guard {
  readonly #client: Client;
  /** Rejects each promise that is pending. */
  readonly #pending = new Set<(error: Error) => void>();
  #hasCrashed = false;

  constructor(client: Client) {
    this.#client = client;
    void client.stopped.then((crash) => this.#stopped(crash));
  }

  /** A function or a class is guarded. Any other export, such as an enum, runs no Rust. */
  member(value: unknown): unknown {
    return typeof value === 'function' ? this.#proxy(value) : value;
  }

  #stopped(crash: Error | undefined): void {
    this.#hasCrashed = !!crash;
    for (const reject of this.#pending) reject(crash ?? new ShutdownError());
    this.#pending.clear();
  }

  #proxy<Target extends object>(real: Target): Target {
    const proxy: Target = new Proxy(real, {
      apply: (target, self, args) =>
        this.#enter(() => Reflect.apply(target as Callable, unwrap(self), args.map(unwrap))),
      construct: (target, args, subclass) =>
        this.#enter(() => Reflect.construct(target as Callable, args.map(unwrap), subclass)) as object,
      get: (target, name) => this.#get(target, name),
      set: (target, name, value) => this.#enter(() => Reflect.set(target, name, unwrap(value))) as boolean,
    });
    targets.set(proxy, real);
    return proxy;
  }

  #get(target: object, name: string | symbol): unknown {
    // A field of a Rust struct is a getter of the class.
    if (Object.getOwnPropertyDescriptor(Object.getPrototypeOf(target) as object, name)?.get) {
      return this.#enter(() => Reflect.get(target, name));
    }
    const value: unknown = Reflect.get(target, name);
    if (typeof value !== 'function' || name in Function.prototype) return value;
    // What was made before a shutdown must still be freed, so that its destructor runs.
    if (name === 'free' || name === Symbol.dispose) return () => this.#hasCrashed || value.call(target);
    return this.#proxy(value);
  }

  #enter(call: () => unknown): unknown {
    const guest = liveGuestOf(this.#client);
    try {
      return this.#result(call());
    } catch (error) {
      // A trap leaves Rust half way through a function. After a panic, the guest has the cause already.
      if (error instanceof WebAssembly.RuntimeError) guest.crash(error);
      throw guest.death ?? error;
    }
  }

  #result(value: unknown): unknown {
    if (value instanceof Promise) {
      return new Promise((resolve, reject) => {
        this.#pending.add(reject);
        const settled = value.then((outcome) => resolve(this.#result(outcome)), reject);
        void settled.then(() => this.#pending.delete(reject));
      });
    }
    const isOfRust = typeof value === 'object' && value !== null && Object.hasOwn(value, POINTER);
    return isOfRust ? this.#proxy(value) : value;
  }
}
