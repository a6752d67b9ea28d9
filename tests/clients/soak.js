// Runs the soak module in Node. Arguments: the module, the peer's control URL, and the settings.

import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import process from 'node:process';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

import { start } from '../../backend-wasm/js/dist/node.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

const gauges = {
  descriptors: () => readdirSync('/dev/fd').length,
  sockets: (client) => client.usage().sockets,
  buffers: (client) => client.usage().buffers,
  // Node's count has the transports' own timers too.
  timers: () => process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length,
  'JavaScript heap KiB'() {
    // Array buffers are swept in the background, and a second collection waits for that.
    collectGarbage();
    collectGarbage();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    return Math.round((heapUsed + arrayBuffers) / 1024);
  },
};

export default async function main({ args: [module, controlUrl, settings], print, load }) {
  const control = new WebSocket(controlUrl);
  const { promise: status, resolve: done, reject: fail } = Promise.withResolvers();
  control.addEventListener('close', () => fail(new Error('the peer has gone')));
  await Promise.race([once(control, 'open'), status]);

  // The module's faults cannot reach the JavaScript heap, so that leak is made here.
  const leaked = JSON.parse(settings).fault === 'leaks-memory' ? [] : undefined;
  const soak = {
    order(message) {
      leaked?.push(new Uint8Array(32768));
      control.send(message);
    },
    held: (name) => gauges[name](client),
    print,
    done,
  };
  const client = await start(await load(module), { imports: { soak }, onCrash: fail });
  const answer = ({ data }) => client.call('answer', data);
  control.addEventListener('message', answer);
  try {
    client.call('run', settings);
    return await status;
  } finally {
    control.removeEventListener('message', answer);
    control.close();
    await client.shutdown();
  }
}
