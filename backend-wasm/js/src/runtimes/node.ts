import { setImmediate } from 'node:timers';

import type { Runtime } from '../client.js';
import { nodeTransports } from '../transports/node.js';

/** Node, Deno and Bun. */
export const runtime: Runtime = {
  transports: nodeTransports,
  // A `MessageChannel` would starve timers in these runtimes.
  yieldTurn: (resume) => void setImmediate(resume),
};
