// The entry point for Node, Deno and Bun.

import { startOn, type Client, type Source } from './client.js';
import type { Options } from './options.js';
import { runtime } from './runtimes/node.js';

export { resetConnections } from './client.js';
export { ConnectError, CrashError, LoadError, ModuleError, ShutdownError, StreamError } from './errors.js';
export { nodeTransports, type NodeTransportOptions } from './transports/node.js';
export { wrapTransport } from './transports/wrap.js';
export type * from './types.js';

/** Loads a module that was built on `backend-wasm`, and starts it. */
export function start(source: Source | PromiseLike<Source>, options: Options = {}): Promise<Client> {
  return startOn(runtime, source, options);
}
