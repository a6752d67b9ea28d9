// `backend-wasm-host/loader` in Node, Deno and Bun.

import type { Client } from '../client.js';
import type { Options } from '../options.js';
import { runtime } from '../runtimes/node.js';
import { startBindgenOn, type Glue, type Started } from './bindgen.js';
import { startWithOn, type Loader } from './start-with.js';

export type { Glue, Started } from './bindgen.js';
export type { Loader } from './start-with.js';

/**
 * As `start`, for a module that another tool loads. With wasm-bindgen, use `startBindgen`.
 * `load` must make a new instance each time. A shutdown does not clear that instance's memory.
 */
export function startWith(load: Loader, options: Options = {}): Promise<Client> {
  return startWithOn(runtime, load, options);
}

/** As `start`, for what wasm-bindgen has generated. Call its functions through the `app` that this gives. */
export function startBindgen<App extends Glue>(glue: App, options: Options = {}): Promise<Started<App>> {
  return startBindgenOn(runtime, glue, options);
}
