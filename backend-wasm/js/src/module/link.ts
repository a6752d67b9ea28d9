// Joins a module to its imports.

import { LoadError } from '../errors.js';
import type { Imports } from '../options.js';
import { REBUILD } from './abi.js';
import { empty, type Guest } from './guest.js';
import type { Import } from './imports.js';

export function mapValues<A, B>(
  from: Readonly<Record<string, A>>,
  map: (value: A) => B,
): Record<string, B> {
  return Object.fromEntries(Object.entries(from).map(([name, value]) => [name, map(value)]));
}

/**
 * Throws if any of these names is one of wasm-bindgen's imports, even if the embedder supplies it.
 * The glue keeps views of the first instance's memory. It would write there what a second instance
 * asks for, and `getrandom` in that one would give zeros.
 */
export function refuseBindgenImports(names: readonly string[]): void {
  if (!names.some((name) => name.startsWith('__wb'))) return;
  throw new LoadError(
    'the module uses wasm-bindgen, perhaps through web-time: ' +
      "turn on backend-wasm's feature wasm-bindgen, run wasm-bindgen on it, and use startBindgen",
  );
}

/** Throws if the module needs an import that is missing, or that cannot be served safely. */
export function checkImports(module: WebAssembly.Module, platform: object, own: Imports): void {
  const needed = WebAssembly.Module.imports(module);
  refuseBindgenImports(needed.map(({ name }) => name));
  for (const { module: from, name, kind } of needed) {
    if (from === 'platform') {
      if (Object.hasOwn(platform, name)) continue;
      throw new LoadError(`this host lacks the module's import ${name}: ${REBUILD}`);
    }
    const given = own[from]?.[name];
    const isGiven = kind === 'function' ? typeof given === 'function' : given !== undefined;
    if (!isGiven) throw new TypeError(`the option imports lacks the ${kind} ${from}.${name}`);
  }
}

/** All of a module's imports: ours and the embedder's. */
export function linkImports(
  guest: Guest,
  platform: Record<string, Import>,
  own: Imports,
): WebAssembly.Imports {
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
      empty(guest.handedOver);
      const answer = guest.serve(target as (...args: unknown[]) => unknown, args);
      guest.answer = typeof answer === 'bigint' || Number.isSafeInteger(answer) ? String(answer) : '';
      return answer;
    };
  };
  const modules = mapValues(own, (members) => mapValues(members, withValues));
  return { ...modules, platform: mapValues(platform, unsigned) } as WebAssembly.Imports;
}
