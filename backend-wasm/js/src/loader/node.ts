// `backend-wasm-host/loader` in Node, Deno and Bun.

import type { Client } from '../client.js';
import type { Options } from '../options.js';
import { runtime } from '../runtimes/node.js';
import { startWithOn, type Loader } from './start-with.js';

export type { Loader } from './start-with.js';

/** As `start`, for a module that another tool loads. With wasm-bindgen, pass `link_platform`. */
export function startWith(load: Loader, options: Options = {}): Promise<Client> {
  return startWithOn(runtime, load, options);
}
