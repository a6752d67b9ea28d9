// The entry point for Node, Deno and Bun.

import { setImmediate } from 'node:timers';

import { startOn, type Client, type Source } from './client.js';
import type { Options } from './options.js';
import { nodeTransports } from './transports/node.js';

export { nodeTransports, type NodeTransportOptions } from './transports/node.js';
export type * from './types.js';

/** Loads a module that was built on `backend-wasm`, and starts it. */
export async function start(
  source: Source | PromiseLike<Source>,
  options: Options = {},
): Promise<Client> {
  // A `MessageChannel` would starve timers in these runtimes.
  return startOn(
    (resume) => void setImmediate(resume),
    options.transports ?? nodeTransports(),
    source,
    options,
  );
}
