// The entry point for pages and workers.

import { startOn, type Client, type Source } from './client.js';
import type { Options } from './options.js';
import { browserTransports } from './transports/browser.js';

export { browserTransports, type BrowserTransportOptions } from './transports/browser.js';
export type * from './types.js';

function yieldTurn(resume: () => void): void {
  const { port1, port2 } = new MessageChannel();
  port1.addEventListener('message', () => {
    port1.close();
    resume();
  });
  port1.start();
  port2.postMessage(0);
}

/** Loads a module that was built on `backend-wasm`, and starts it. */
export async function start(
  source: Source | PromiseLike<Source>,
  options: Options = {},
): Promise<Client> {
  return startOn(yieldTurn, options.transports ?? browserTransports(), source, options);
}
