// `backend-wasm-host/loader` in pages and workers.

import type { Client } from '../client.js';
import type { Options } from '../options.js';
import { runtime } from '../runtimes/browser.js';
import { startWithOn, type Loader } from './start-with.js';

export type { Loader } from './start-with.js';

/** As `start`, for a module that another tool loads. With wasm-bindgen, pass `link_platform`. */
export function startWith(load: Loader, options: Options = {}): Promise<Client> {
  return startWithOn(runtime, load, options);
}
