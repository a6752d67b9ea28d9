// Starts a module that someone else's loader instantiates.

import { begin, clientOf, type Client, type Runtime } from '../client.js';
import type { Exports } from '../module/abi.js';
import { linkImports, refuseBindgenImports } from '../module/link.js';
import { checkOptions, type Options } from '../options.js';
import { Instance } from './instance.js';

/** Takes the imports of a module, by module and name, and gives the exports of its instance. */
export type Loader = (
  imports: Record<string, Record<string, (...args: never[]) => unknown>>,
) => object | PromiseLike<object>;

/** By their memory. */
const instances = new WeakMap<object, Instance>();

/** The instance that each piece of wasm-bindgen's glue last served. */
const served = new WeakMap<Loader, Instance>();

export async function startWithOn(runtime: Runtime, load: Loader, options: Options): Promise<Client> {
  if (typeof load !== 'function') {
    throw new TypeError('pass a function that loads the module, or with wasm-bindgen use startBindgen');
  }
  checkOptions(options);
  refuseBindgenImports(Object.values(options.imports ?? {}).flatMap((members) => Object.keys(members)));
  // The caller may be a callback of the module, which cannot be restarted under its own feet.
  await Promise.resolve();
  const transports = options.transports ?? runtime.transports();
  const fresh = new Instance(runtime, transports, options);
  const imports = linkImports(fresh.guest, fresh.platform, options.imports ?? {});
  const loaded = load(imports as Parameters<Loader>[0]);
  // Not awaited without need: the module can call its imports from the moment that it has them.
  const exports = (loaded && 'then' in loaded ? await loaded : loaded) as Partial<Exports> | undefined;
  if (!exports?.memory) throw new TypeError("the loader must give the instance's exports");

  const instance = instances.get(exports.memory) ?? fresh;
  instances.set(exports.memory, instance);
  if ('link_platform' in exports) {
    // Glue that has moved to a new instance would write that one's memory on the old one's behalf.
    if (served.get(load) !== instance) served.get(load)?.guest.stop();
    served.set(load, instance);
    return instance.start(exports as Exports, transports, options);
  }
  if (instance !== fresh) throw new TypeError('this instance has been started before: load a new one');
  fresh.guest.exports = exports as Exports;
  begin(fresh.guest);
  return clientOf(fresh.guest);
}
