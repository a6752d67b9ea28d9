// Joins a module to its imports.

import type { Guest } from './guest.js';
import type { Import } from './imports.js';
import type { Imports } from './options.js';

function mapValues<A, B>(
  from: Readonly<Record<string, A>>,
  map: (value: A) => B,
): Record<string, B> {
  return Object.fromEntries(Object.entries(from).map(([name, value]) => [name, map(value)]));
}

/** All of a module's imports: ours and the embedder's. Throws if it needs one that is missing. */
export function linkImports(
  guest: Guest,
  module: WebAssembly.Module,
  platform: Record<string, Import>,
  own: Imports,
): WebAssembly.Imports {
  for (const { module: from, name, kind } of WebAssembly.Module.imports(module)) {
    if (from === 'platform') {
      if (Object.hasOwn(platform, name)) continue;
      throw new Error(`the module needs a newer host: this one lacks the import ${name}`);
    }
    const given = own[from]?.[name];
    if (kind === 'function' ? typeof given !== 'function' : given === undefined) {
      throw new TypeError(`the option imports lacks the ${kind} ${from}.${name}`);
    }
  }
  // Wasm hands an `i32` over as signed, and ours are all unsigned: a pointer may be above 2 GiB.
  const unsigned =
    (target: Import): Import =>
    (...args) => {
      try {
        return guest.serve(
          target,
          args.map((n) => (n < 0 ? n >>> 0 : n)),
        );
      } catch (cause) {
        // Another binding layer may have made the call, and would leave the module half way.
        guest.crash(cause);
        throw cause;
      }
    };
  const withValues = (target: unknown): unknown => {
    if (typeof target !== 'function') return target;
    return (...args: unknown[]): unknown => {
      for (const [slot, value] of guest.handedOver) args[slot] = value;
      guest.handedOver.clear();
      return guest.serve(target as (...args: unknown[]) => unknown, args);
    };
  };
  const modules = mapValues(own, (members) => mapValues(members, withValues));
  return { ...modules, platform: mapValues(platform, unsigned) } as WebAssembly.Imports;
}
