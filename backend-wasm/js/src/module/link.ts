// Joins a module to its imports.

import { empty, type Guest } from './guest.js';
import type { Import } from './imports.js';
import type { Imports } from '../options.js';

function mapValues<A, B>(
  from: Readonly<Record<string, A>>,
  map: (value: A) => B,
): Record<string, B> {
  return Object.fromEntries(Object.entries(from).map(([name, value]) => [name, map(value)]));
}

/** Throws if the module needs an import that is missing. */
export function checkImports(module: WebAssembly.Module, platform: object, own: Imports): void {
  for (const { module: from, name, kind } of WebAssembly.Module.imports(module)) {
    if (from === 'platform') {
      if (Object.hasOwn(platform, name)) continue;
      throw new Error(`the module needs a newer host: this one lacks the import ${name}`);
    }
    const given = own[from]?.[name];
    if (kind === 'function' ? typeof given === 'function' : given !== undefined) continue;
    throw new TypeError(
      name.startsWith('__wb')
        ? 'the module uses wasm-bindgen, perhaps through a crate such as web-time: ' +
            "turn on backend-wasm's feature wasm-bindgen, run wasm-bindgen on it, and use startWith"
        : `the option imports lacks the ${kind} ${from}.${name}`,
    );
  }
}

const claimed = new WeakSet<object>();

/**
 * Throws if wasm-bindgen's glue is among the imports, and has served another instance. It would
 * keep its views of that one's memory, and write there what the new one asks for: random bytes too.
 */
export function claimGlue(own: Imports): void {
  for (const { __wbg_set_wasm: glue } of Object.values(own)) {
    if (typeof glue !== 'function') continue;
    if (claimed.has(glue)) {
      throw new Error("wasm-bindgen's glue serves one instance: to start again, use startWith");
    }
    claimed.add(glue);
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
